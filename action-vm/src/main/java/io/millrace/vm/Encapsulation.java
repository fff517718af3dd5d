package io.millrace.vm;

import io.millrace.parser.Addresses;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.vm.internal.SessionContainer;
import io.millrace.vm.internal.Source;
import io.millrace.vm.internal.Wrap;
import io.millrace.vm.internal.WrapType;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The outer headers that {@link Program.Builder#wrap} adds. Immutable; it is checked when a builder takes it.
 *
 * <pre>{@code
 * Encapsulation.of(TunnelType.VXLAN, "192.0.2.1", Value.operand(0)).id(100).macs(own, gateway)
 * Encapsulation.of(TunnelType.GTPU, "192.0.2.1", Value.operand(0)).id(Value.operand(4)).downlinkQfi(Value.operand(8))
 * }</pre>
 */
public final class Encapsulation {
    private static final int DEFAULT_TTL = 64;

    /** What has been said so far. */
    private static final class Settings {
        @Nullable
        Source id;

        @Nullable
        SessionContainer session;

        long srcMac = Wrap.NONE;
        long dstMac = Wrap.NONE;
        boolean keepsLink;
        int ttl = DEFAULT_TTL;
        final List<Wrap.Option> options = new ArrayList<>();
    }

    /** As microcode text names it. */
    private final String type;

    private final String local;
    private final Value remote;
    private final List<Consumer<Settings>> changes;

    private Encapsulation(String type, String local, Value remote, List<Consumer<Settings>> changes) {
        this.type = type;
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
        return named(Wrap.label(type), local, remote);
    }

    /**
     * Generic UDP Encapsulation of the IP packet: variant 0, to port 6080, over the family of the local address. It is
     * no {@link TunnelType} because the parser reads the result as plain UDP.
     *
     * @param remote a literal or an operand
     */
    public static Encapsulation gue(String local, Value remote) {
        return named(WrapType.GUE.label(), local, remote);
    }

    static Encapsulation named(String type, String local, Value remote) {
        return new Encapsulation(type, local, remote, List.of());
    }

    /** The VNI, VSID, TEID or GRE key. GRE may go without, and IP-in-IP and GUE have none. */
    public Encapsulation id(long id) {
        return id(Value.of(id));
    }

    /** The id as a literal, or as an operand of 4 bytes, of which a VNI or VSID keeps the low 24 bits. */
    public Encapsulation id(Value id) {
        Objects.requireNonNull(id);
        return with(settings -> settings.id = id.asNumber("id", 0xffff_ffffL));
    }

    /**
     * Gives GTP-U a PDU session container of the downlink type, as a 5G core sends to a base station. It adds 8 bytes,
     * and replaces any container that was given before.
     *
     * @param qfi a literal from 0 to 63, or an operand of 1 byte, of which the low 6 bits are kept
     */
    public Encapsulation downlinkQfi(Value qfi) {
        return withSession(false, qfi);
    }

    /** As {@link #downlinkQfi}, with the uplink type that a base station sends. */
    public Encapsulation uplinkQfi(Value qfi) {
        return withSession(true, qfi);
    }

    /** Without them the result is a bare IP packet. */
    public Encapsulation macs(String source, String destination) {
        return with(settings -> {
            settings.srcMac = Addresses.parseMac(source);
            settings.dstMac = Addresses.parseMac(destination);
        });
    }

    /** Leaves the frame's own MACs and tags in front of the outer IP header. For a type that carries only IP. */
    public Encapsulation keepLink() {
        return with(settings -> settings.keepsLink = true);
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
                WrapType.named(type),
                settings.id,
                from,
                remote.as(Wrap.remoteField(from)),
                settings.srcMac,
                settings.dstMac,
                settings.keepsLink,
                settings.ttl,
                List.copyOf(settings.options),
                settings.session);
    }

    private Encapsulation withSession(boolean uplink, Value qfi) {
        Objects.requireNonNull(qfi);
        return with(settings ->
                settings.session = new SessionContainer(uplink, qfi.asNumber("a QFI", SessionContainer.MAX_QFI)));
    }

    private Encapsulation with(Consumer<Settings> change) {
        List<Consumer<Settings>> more = new ArrayList<>(changes);
        more.add(change);
        return new Encapsulation(type, local, remote, more);
    }
}
