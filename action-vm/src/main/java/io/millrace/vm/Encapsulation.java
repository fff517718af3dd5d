package io.millrace.vm;

import io.millrace.parser.Addresses;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.vm.internal.Wrap;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * The outer headers that {@link Program.Builder#wrap} adds. Immutable; it is checked when a builder takes it.
 *
 * <pre>{@code
 * Encapsulation.of(TunnelType.VXLAN, "192.0.2.1", Value.operand(0)).id(100).macs(own, gateway)
 * }</pre>
 */
public final class Encapsulation {
    private static final int DEFAULT_TTL = 64;

    /** What has been said so far. */
    private static final class Settings {
        long id = Wrap.NONE;
        long srcMac = Wrap.NONE;
        long dstMac = Wrap.NONE;
        int ttl = DEFAULT_TTL;
        final List<Wrap.Option> options = new ArrayList<>();
    }

    private final TunnelType type;
    private final String local;
    private final Value remote;
    private final List<Consumer<Settings>> changes;

    private Encapsulation(TunnelType type, String local, Value remote, List<Consumer<Settings>> changes) {
        this.type = Objects.requireNonNull(type);
        this.local = Objects.requireNonNull(local);
        this.remote = Objects.requireNonNull(remote);
        this.changes = changes;
    }

    /**
     * Any type but VXLAN-GPE, over the family of the local address.
     *
     * @param remote a literal or an operand
     */
    public static Encapsulation of(TunnelType type, String local, Value remote) {
        return new Encapsulation(type, local, remote, List.of());
    }

    /** The VNI, VSID, TEID or GRE key. GRE may go without, and IP-in-IP has none. */
    public Encapsulation id(long id) {
        return with(settings -> settings.id = Literals.number("id", Long.toString(id), 0xffff_ffffL));
    }

    /** Without them the result is a bare IP packet. */
    public Encapsulation macs(String source, String destination) {
        return with(settings -> {
            settings.srcMac = Addresses.parseMac(source);
            settings.dstMac = Addresses.parseMac(destination);
        });
    }

    /** At first 64. */
    public Encapsulation ttl(int ttl) {
        return with(settings -> settings.ttl = ttl);
    }

    /** Adds a Geneve option, whose data is whole 4-byte words. */
    public Encapsulation option(int optionClass, int optionType, byte[] data) {
        String hex = HexFormat.of().formatHex(data);
        return with(settings -> settings.options.add(new Wrap.Option(optionClass, optionType, hex)));
    }

    Wrap instruction() {
        Settings settings = new Settings();
        changes.forEach(change -> change.accept(settings));
        IpLiteral from = IpLiteral.parse(local);
        return new Wrap(
                type,
                settings.id,
                from,
                remote.as(Wrap.remoteField(from)),
                settings.srcMac,
                settings.dstMac,
                settings.ttl,
                List.copyOf(settings.options));
    }

    private Encapsulation with(Consumer<Settings> change) {
        List<Consumer<Settings>> more = new ArrayList<>(changes);
        more.add(change);
        return new Encapsulation(type, local, remote, more);
    }
}
