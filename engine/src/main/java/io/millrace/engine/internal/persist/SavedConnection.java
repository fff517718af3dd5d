package io.millrace.engine.internal.persist;

import io.millrace.engine.Address;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.TcpImage;
import org.jspecify.annotations.Nullable;

/** All that another engine needs to carry on a connection, as plain values with no layout. Reused; one thread at a time. */
public final class SavedConnection {
    public static final int REQUEST = 0;
    public static final int REPLY = 1;

    /** The port, or the uplink, that the first packet came from. */
    public String ingress = "";
    /** Whether it came in again there, as the second leg of a hairpin. */
    public boolean hairpinned;
    /** The port whose policy decided it. */
    public String port = "";
    /** The receiver, between two ports of one network. */
    public @Nullable String peer;

    /** The first packet. Only the innermost group has MACs. */
    public final TupleStack request = new TupleStack();
    /** Its innermost group as it leaves. */
    public final Tuple leaving = new Tuple();

    /** How many NAT mappings it has, in the order of the layers that gave them. */
    public int leases;

    public final Address[] leaseAddresses = {Address.ipv4(0), Address.ipv4(0)};
    public final int[] leasePorts = new int[Mappings.MAX_LEASES];

    /** Whether an outside controller let it in. */
    public boolean installed;

    public long userData;

    /** By the engine's clock, as is {@link #lastSeen}. */
    public long created;

    // By direction.
    public final long[] lastSeen = new long[2];
    public final long[] packets = new long[2];
    public final long[] bytes = new long[2];
    public final long[] ipBytes = new long[2];
    public final int[] tcpFlags = new int[2];

    /** Only if the protocol is TCP. Its initiator sends the requests. */
    public final TcpImage tcp = new TcpImage();

    /** In either direction. */
    public long lastSeen() {
        return Math.max(lastSeen[REQUEST], lastSeen[REPLY]);
    }

    /** For one that was saved while traffic went on: it is idle only from that time, and its windows must be learnt again. */
    public void assumeBusyUntil(long time) {
        lastSeen[REQUEST] = Math.max(lastSeen[REQUEST], time);
        lastSeen[REPLY] = Math.max(lastSeen[REPLY], time);
        tcp.forgetWindows();
    }

    /** Whether every value is one that a packet could have. Keys are packed from them without further checks. */
    public boolean isWellFormed() {
        if (request.depth < 1 || request.depth > request.groups.length || leases < 0 || leases > leasePorts.length) {
            return false;
        }
        for (int i = 0; i < request.depth; i++) {
            Tuple group = request.groups[i];
            // A key has no depth: it is read back as one group more than it has tunnels, while there is room.
            boolean tunnelFits = i == request.groups.length - 1 || group.isTunnel() == (i < request.depth - 1);
            if (!isWellFormed(group) || !hasOnlyItsProtocolsFields(group) || !tunnelFits) {
                return false;
            }
        }
        return request.innermost().proto != Wire.TCP || tcp.isWellFormed();
    }

    private static boolean isWellFormed(Tuple group) {
        boolean addressesFit = group.ipVersion == 6
                || (group.ipVersion == 4
                        && (group.srcHigh | group.dstHigh | (group.srcLow | group.dstLow) >>> 32) == 0);
        return addressesFit
                && (group.srcMac | group.dstMac) >>> 48 == 0
                && group.vlans >= 0
                && group.vlanCount() <= Tuple.MAX_VLANS
                && group.proto >>> 8 == 0
                && (group.srcPort | group.dstPort) >>> 16 == 0
                && group.echo >= Tuple.NOT_ECHO
                && group.echo <= Tuple.ECHO_REPLY
                && isAbsentOrBelow(group.tunnelId, 1L << 32)
                && isAbsentOrBelow(group.icmpType, 1 << 8)
                && isAbsentOrBelow(group.roceQp, 1 << 24);
    }

    /** The ICMP type and the queue pair share their bits, so one in the other's place would come back out of range. */
    private static boolean hasOnlyItsProtocolsFields(Tuple group) {
        boolean icmp = group.proto == Wire.ICMP || group.proto == Wire.ICMPV6;
        return (icmp || (group.icmpType == Tuple.ABSENT && group.echo == Tuple.NOT_ECHO))
                && (group.proto == Wire.UDP || group.roceQp == Tuple.ABSENT)
                && (group.isTunnel() ? !icmp && group.proto != Wire.TCP : group.tunnelId == Tuple.ABSENT);
    }

    private static boolean isAbsentOrBelow(long value, long limit) {
        return value >= Tuple.ABSENT && value < limit;
    }
}
