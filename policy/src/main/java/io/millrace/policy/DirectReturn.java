package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Step;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Fitting;
import io.millrace.policy.internal.balance.Place;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link Balancer} reaches backends that answer their clients themselves: each packet goes to the backend whole,
 * in a tunnel, and keeps its link header. Immutable; its methods throw {@link IllegalArgumentException} for a bad value.
 *
 * <p>Inbound packets need headroom for the outer headers: at most 32 bytes over IPv4, and 52 over IPv6.
 */
public final class DirectReturn {
    public enum Type {
        /** IPv4 or IPv6 directly in IPv4 or IPv6. */
        IPIP(0),
        /** Generic UDP Encapsulation, variant 0, to port 6080. */
        GUE(Wire.UDP_BYTES + 4),
        /** Without a key or a checksum. */
        GRE(4);

        private final int headerBytes;

        Type(int headerBytes) {
            this.headerBytes = headerBytes;
        }
    }

    /** A RST of the engine's own passes. An error about a wrapped packet is for this end, and no client may see it. */
    private static final String ON_REPLIES = "if has icmp_error\ndrop\nend";

    private static final int MAX_MTU = 0xffff;

    private final Type type;
    private final List<Address> locals;
    private final int mtu;
    private final @Nullable Step overIpv4;
    private final @Nullable Step overIpv6;
    private final Fitting fitting = new Fitting();

    private DirectReturn(Type type, List<Address> locals, int mtu) {
        this.type = type;
        this.locals = locals;
        this.mtu = mtu;
        overIpv4 = wrapping(4);
        overIpv6 = wrapping(6);
    }

    /** {@code local} is the outer source: an address of the backends' family, or one of each family. */
    public static DirectReturn of(Type type, String... local) {
        List<Address> locals = Arrays.stream(local).map(Address::of).toList();
        if (locals.isEmpty() || locals.stream().map(Address::version).distinct().count() != locals.size()) {
            throw new IllegalArgumentException("local is one address, or one of each family, not " + locals);
        }
        for (Address source : locals) {
            if (Place.isUnspecified(source) || Place.isGroup(source)) {
                throw new IllegalArgumentException(
                        "no backend takes packets from %s; give a unicast address of this host".formatted(source));
            }
        }
        return new DirectReturn(type, locals, 1500);
    }

    /** The largest outer IP packet; by default 1,500. A larger one is split before it is wrapped, or reported. */
    public DirectReturn mtu(int bytes) {
        int least = Fitting.MIN_ROOM + overhead(reaches(6) ? 6 : 4);
        if (bytes < least || bytes > MAX_MTU) {
            throw new IllegalArgumentException("mtu must be %d to %d, not %d".formatted(least, MAX_MTU, bytes));
        }
        return new DirectReturn(type, locals, bytes);
    }

    /** Whether it can send to a backend of this family. */
    boolean reaches(int version) {
        return (version == 4 ? overIpv4 : overIpv6) != null;
    }

    /** Only to a backend that it {@link #reaches}. */
    @SuppressWarnings("NullAway")
    void send(Decision decision, int version, long high, long low) {
        decision.expectNoReplies();
        decision.run(fitting.into(mtu - overhead(version), decision.ipVersion(), false)
                .forward());
        decision.operands().putAddress(version, high, low).run(version == 4 ? overIpv4 : overIpv6);
    }

    private int overhead(int version) {
        return (version == 4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES) + type.headerBytes;
    }

    private @Nullable Step wrapping(int version) {
        String name = type.name().toLowerCase(Locale.ROOT);
        return locals.stream()
                .filter(local -> local.version() == version)
                .map(local -> Step.of("wrap %s src %s dst $0 link keep".formatted(name, local), ON_REPLIES))
                .findFirst()
                .orElse(null);
    }
}
