package io.millrace.policy.internal;

import io.millrace.engine.Address;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Rewrites;
import io.millrace.engine.internal.plan.Step;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The steps that take a connection to the other IP family, and its replies back (RFC 7915). Immutable.
 *
 * <p>On its way to IPv6 a packet meets three, since the engine answers or splits from the start of a step: the check of
 * the MTU, if there is one; the hop and the translation; and the split of what may be fragmented.
 */
public final class Translation {
    private static final int NO_MTU = 0;
    private static final int MIN_IPV6_MTU = 1280;
    private static final int MAX_MTU = 0xffff;
    private static final TwoWay SPLIT = TwoWay.of(Step.of("split_over " + MIN_IPV6_MTU, ""));

    public final Embedding embedding;

    private final int outsideVersion;
    private final int mtu;
    private final List<Address> own;
    private final @Nullable TwoWay check;
    private final TwoWay toIpv6;

    /** {@code outsideVersion} is the family on the uplink's side. */
    public Translation(String prefix, int outsideVersion) {
        this(new Embedding(prefix), outsideVersion, NO_MTU, List.of());
    }

    private Translation(Embedding embedding, int outsideVersion, int mtu, List<Address> own) {
        this.embedding = embedding;
        this.outsideVersion = outsideVersion;
        this.mtu = mtu;
        this.own = own;
        int ipv4Mtu = mtu - (Wire.IPV6_BYTES - Wire.IPV4_BYTES);
        check = mtu == NO_MTU ? null : TwoWay.of(Step.of("if ipv4.df == 1\ncheck_mtu " + ipv4Mtu + "\nend", ""));
        toIpv6 = TwoWay.of(Step.of(microcodeFrom(4), microcodeFrom(6)).at(own));
    }

    public Translation withMtu(int bytes) {
        if (bytes < MIN_IPV6_MTU || bytes > MAX_MTU) {
            throw new IllegalArgumentException("mtu must be %d to %d, not %d".formatted(MIN_IPV6_MTU, MAX_MTU, bytes));
        }
        return new Translation(embedding, outsideVersion, bytes, own);
    }

    public Translation withAddresses(String... texts) {
        List<Address> addresses = Arrays.stream(texts).map(Address::of).toList();
        if (addresses.stream().map(Address::version).distinct().count() != addresses.size()) {
            throw new IllegalArgumentException("a translator has at most one address of each family, not " + addresses);
        }
        return new Translation(embedding, outsideVersion, mtu, addresses);
    }

    public static boolean isError(Tuple packet) {
        return packet.icmpType != Tuple.ABSENT
                && packet.echo == Tuple.NOT_ECHO
                && otherIcmpType(packet) != Tuple.ABSENT;
    }

    /** Translates the outermost group to these addresses. False, and a drop, if it has no equivalent. */
    public boolean apply(Judgement judgement, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        Tuple packet = judgement.view();
        int from = packet.ipVersion;
        int to = from == 4 ? 6 : 4;
        boolean icmp = packet.proto == Wire.ICMP || packet.proto == Wire.ICMPV6;
        if (icmp && otherIcmpType(packet) == Tuple.ABSENT) {
            judgement.drop(DropReason.UNTRANSLATABLE);
            return false;
        }
        add(judgement, from == 4 ? check : SPLIT, from);
        if (!add(judgement, toIpv6, from)) {
            return false;
        }
        long request = Rewrites.putAddress(judgement.requestOperands(), to, srcHigh, srcLow);
        Rewrites.putAddress(request, to, dstHigh, dstLow);
        long reply = Rewrites.putAddress(judgement.replyOperands(), from, packet.dstHigh, packet.dstLow);
        Rewrites.putAddress(reply, from, packet.srcHigh, packet.srcLow);
        if (icmp) {
            packet.icmpType = otherIcmpType(packet);
            packet.proto = to == 4 ? Wire.ICMP : Wire.ICMPV6;
        }
        packet.ipVersion = to;
        packet.srcHigh = srcHigh;
        packet.srcLow = srcLow;
        packet.dstHigh = dstHigh;
        packet.dstLow = dstLow;
        return add(judgement, from == 4 ? SPLIT : check, from);
    }

    private static boolean add(Judgement judgement, @Nullable TwoWay step, int fromVersion) {
        return step == null || judgement.add(fromVersion == 4 ? step.forward() : step.backward());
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

    /**
     * A router outside that reports an error keeps its address, if the prefix may show it. Any other speaks as the host
     * on its side, so nobody inside can choose an outside source.
     */
    private String microcodeFrom(int version) {
        String translate = (version == 4 ? "to_ipv6 src $0 dst $16" : "to_ipv4 src $0 dst $4")
                + (mtu == NO_MTU ? "" : " mtu " + mtu);
        StringBuilder text = new StringBuilder("dec_ttl\n");
        if (version != outsideVersion) {
            return text + translate;
        }
        text.append("if has icmp_error\n");
        for (String hidden : embedding.hiddenSources(version)) {
            text.append("if %s\n%s\nforward\nend\n".formatted(hidden, translate));
        }
        return text + "end\n" + translate + " prefix " + embedding.prefix;
    }
}
