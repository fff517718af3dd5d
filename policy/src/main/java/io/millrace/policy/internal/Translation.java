package io.millrace.policy.internal;

import static io.millrace.vm.internal.Ip.MIN_IPV6_MTU;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.NatPool;
import io.millrace.engine.Step;
import io.millrace.engine.internal.conntrack.Reservations;
import io.millrace.engine.internal.slowpath.LayerDecision;
import io.millrace.engine.internal.slowpath.OperandWriter;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Condition;
import io.millrace.vm.Field;
import io.millrace.vm.Header;
import io.millrace.vm.Program;
import io.millrace.vm.Value;
import io.millrace.vm.internal.Instruction;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The steps that take a connection to the other IP family, and its replies back (RFC 7915). Immutable.
 *
 * <p>It uses the engine's internals because it sets the translated headers' values itself: the engine finds those by running a
 * program on an example, and can make none of an ICMP error. It also leases a port of the other family.
 *
 * <p>On its way to IPv6 a packet meets three, since the engine answers or splits from the start of a step: the check of
 * the MTU, if there is one; the hop and the translation; and the split of what may be fragmented.
 */
public final class Translation {
    private static final int NO_MTU = Instruction.Translate.NO_MTU;
    private static final int MAX_MTU = 0xffff;
    private static final TwoWay SPLIT = TwoWay.of(Step.of("split_over " + MIN_IPV6_MTU, ""));
    private static final Step SET_PORT = Step.of("set src_port $0", "set dst_port $0");
    private static final Step NOTHING = Step.of("", "");
    private static final Condition IS_ERROR = Condition.has(Header.ICMP_ERROR);

    public final Embedding embedding;

    private final int outsideVersion;
    private final int mtu;
    private final List<Address> own;
    /** From the IPv4 addresses inside that have an IPv6 one of their own. */
    private final Map<String, String> map;

    private final @Nullable TwoWay check;
    private final TwoWay toIpv6;
    private final Step refusal;

    /** {@code outsideVersion} is the family on the uplink's side. */
    public Translation(String prefix, int outsideVersion) {
        this(new Embedding(prefix), outsideVersion, NO_MTU, List.of(), Map.of());
    }

    private Translation(Embedding embedding, int outsideVersion, int mtu, List<Address> own, Map<String, String> map) {
        this.embedding = embedding;
        this.outsideVersion = outsideVersion;
        this.mtu = mtu;
        this.own = own;
        this.map = map;
        check = mtu == NO_MTU ? null : TwoWay.of(Step.of(mtuCheck(), "").at(own));
        toIpv6 = TwoWay.of(Step.of(programFrom(4), programFrom(6)).at(own));
        refusal = NOTHING.at(own);
    }

    public Translation withMtu(int bytes) {
        if (bytes < MIN_IPV6_MTU || bytes > MAX_MTU) {
            throw new IllegalArgumentException("mtu must be %d to %d, not %d".formatted(MIN_IPV6_MTU, MAX_MTU, bytes));
        }
        return new Translation(embedding, outsideVersion, bytes, own, map);
    }

    public Translation withAddresses(String... texts) {
        List<Address> addresses = Arrays.stream(texts).map(Address::of).toList();
        if (addresses.stream().map(Address::version).distinct().count() != addresses.size()) {
            throw new IllegalArgumentException("a translator has at most one address of each family, not " + addresses);
        }
        return new Translation(embedding, outsideVersion, mtu, addresses, map);
    }

    /** Routers inside that have one of these IPv4 addresses report errors from its IPv6 one. */
    public Translation withMap(Map<String, String> pairs) {
        return new Translation(embedding, outsideVersion, mtu, own, Map.copyOf(pairs));
    }

    /** Drops a packet that has no equivalent, and tells its sender (RFC 7915, 4.4 and 5.4). */
    public void refuse(Decision decision) {
        ((LayerDecision) decision).rejectUntranslatable(refusal, false);
    }

    /** The same, for a protocol that has no ports to map (RFC 6146, 3.4). */
    public void refuseProtocol(Decision decision) {
        ((LayerDecision) decision).rejectUntranslatable(refusal, true);
    }

    public static boolean isError(Decision decision) {
        Tuple packet = ((LayerDecision) decision).read(0);
        return packet.icmpType != Tuple.ABSENT
                && packet.echo == Tuple.NOT_ECHO
                && otherIcmpType(packet) != Tuple.ABSENT;
    }

    /** Translates an IPv6 packet to an IPv4 server, from an address and port that it leases. */
    public void applyFromPool(Decision decision, NatPool pool, long server) {
        LayerDecision inside = (LayerDecision) decision;
        Reservations lease = inside.lease(pool);
        Tuple packet = inside.read(0);
        if (lease != null && apply(decision, 0, lease.address().low(), 0, server)) {
            OperandWriter operands = inside.operands();
            operands.putShort(lease.port()).putShort(packet.srcPort);
            packet.srcPort = operands.add(SET_PORT) ? lease.port() : packet.srcPort;
        }
    }

    /** Translates the outermost group to these addresses. False, and a drop, if it has no equivalent. */
    public boolean apply(Decision decision, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        LayerDecision inside = (LayerDecision) decision;
        Tuple packet = inside.read(0);
        int from = packet.ipVersion;
        int to = from == 4 ? 6 : 4;
        boolean icmp = packet.proto == Wire.ICMP || packet.proto == Wire.ICMPV6;
        if (icmp && otherIcmpType(packet) == Tuple.ABSENT) {
            decision.drop(DropReason.UNTRANSLATABLE);
            return false;
        }
        add(inside.operands(), from == 4 ? check : SPLIT, from);
        OperandWriter operands = inside.operands();
        operands.putAddress(to, srcHigh, srcLow).putAddress(to, dstHigh, dstLow);
        operands.putAddress(from, packet.dstHigh, packet.dstLow).putAddress(from, packet.srcHigh, packet.srcLow);
        if (!add(operands, toIpv6, from)) {
            return false;
        }
        if (icmp) {
            packet.icmpType = otherIcmpType(packet);
            packet.proto = to == 4 ? Wire.ICMP : Wire.ICMPV6;
        }
        packet.ipVersion = to;
        packet.srcHigh = srcHigh;
        packet.srcLow = srcLow;
        packet.dstHigh = dstHigh;
        packet.dstLow = dstLow;
        return add(inside.operands(), from == 4 ? SPLIT : check, from);
    }

    private static boolean add(OperandWriter operands, @Nullable TwoWay step, int fromVersion) {
        return step == null || operands.add(step.from(fromVersion == 4));
    }

    /** The type that later layers see. An IPv4 "fragmentation needed" shows as any other "unreachable". */
    private static int otherIcmpType(Tuple packet) {
        if (packet.ipVersion == 4) {
            return switch (packet.icmpType) {
                case 8 -> 128;
                case 0 -> 129;
                case 3 -> 1;
                case 11 -> 3;
                case 12 -> 4;
                default -> Tuple.ABSENT;
            };
        }
        return switch (packet.icmpType) {
            case 128 -> 8;
            case 129 -> 0;
            case 1, 2 -> 3;
            case 3 -> 11;
            case 4 -> 12;
            default -> Tuple.ABSENT;
        };
    }

    /** An error is not checked, since the translation cuts it to fit. */
    private String mtuCheck() {
        return """
                if ipv4.df == 1
                  if not has icmp_error
                    check_mtu %d
                  end
                end
                """.formatted(mtu - (Wire.IPV6_BYTES - Wire.IPV4_BYTES));
    }

    /**
     * A router that reports an error keeps its address: outside if the prefix may show it, and inside if it is mapped.
     * Any other speaks as the host on its side, so no inside address shows. An error is translated whatever its source
     * (RFC 7915, 4.1).
     */
    private Program programFrom(int version) {
        Program.Builder program = Program.builder();
        program.when(IS_ERROR.negate()).checkHop().end();
        // A packet that can spend the hop does so last, so that an answer to an untranslatable one quotes it as it
        // came.
        program.when(Condition.atMost(Field.IP_TTL, Value.of(1))).decrementTtl().end();
        if (version != outsideVersion) {
            return translate(program, version, null).build();
        }
        program.when(IS_ERROR);
        for (Condition hidden : embedding.hiddenSources(version)) {
            translate(program.when(hidden), version, null).forward().end();
        }
        return translate(program.end(), version, embedding.prefix.toString()).build();
    }

    private Program.Builder translate(Program.Builder program, int from, @Nullable String prefix) {
        return (from == 4
                        ? program.toIpv6(Value.operand(0), Value.operand(16), prefix, mtu, map)
                        : program.toIpv4(Value.operand(0), Value.operand(4), prefix, mtu))
                .decrementTtl();
    }
}
