package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Memory;
import java.lang.invoke.VarHandle;

/**
 * The packets and bytes that one direction has forwarded. A few are added up in one word of its flow record, so that an ordinary
 * packet touches no other line; when a field would overflow, all three move to the connection's record.
 *
 * <pre>
 *  31          16         5         0
 *  | IP bytes  | overhead | packets |      overhead: a frame's bytes outside its innermost IP packet
 * </pre>
 */
public final class Counts {
    // The totals of a direction, in the order in which a connection's record has them.
    public static final int PACKETS = 0;
    public static final int FRAME_BYTES = 1;
    public static final int IP_BYTES = 2;

    private static final int PACKET_BITS = 6;
    private static final int OVERHEAD_BITS = 11;
    private static final int IP_SHIFT = PACKET_BITS + OVERHEAD_BITS;

    private Counts() {}

    public static void add(Connections table, long flow, int frameBytes, int ipBytes) {
        if ((frameBytes - ipBytes) >>> OVERHEAD_BITS != 0 || !addInFlow(flow, frameBytes, ipBytes)) {
            flush(table, flow, frameBytes, ipBytes);
        }
    }

    /** For an overhead under 2,048. False, with nothing changed, if the packet is to be counted by {@link #flush}. */
    public static boolean addInFlow(long flow, long frameBytes, long ipBytes) {
        long word = Integer.toUnsignedLong(FlowRecord.count(flow));
        long addend = (ipBytes << IP_SHIFT) + (frameBytes - ipBytes << PACKET_BITS);
        long sum = word + addend + 1;
        // All three fields are added at once. A bit of the sum that its addends do not explain is a carry out of the
        // field below.
        if ((sum >>> Integer.SIZE | (sum ^ word ^ addend) & (1 << PACKET_BITS | 1 << IP_SHIFT)) != 0) {
            return false;
        }
        FlowRecord.setCount(flow, (int) sum);
        return true;
    }

    /** Counts a packet in its connection's record, with all that its flow had. */
    public static void flush(Connections table, long flow, int frameBytes, int ipBytes) {
        int word = FlowRecord.count(flow);
        int bytes = word >>> IP_SHIFT;
        FlowRecord.setCount(flow, 0);
        VarHandle.storeStoreFence(); // pairs with the fence in get
        addToConnection(table, flow, packets(word) + 1, bytes + overhead(word) + frameBytes, bytes + ipBytes);
    }

    static int recentPackets(long flow) {
        return packets(FlowRecord.count(flow));
    }

    /** Whether a direction has forwarded anything. */
    static boolean hasPackets(long connection, long flow) {
        return recentPackets(flow) != 0
                || Memory.getLong(ConnectionRecord.total(connection, FlowRecord.isReply(flow), PACKETS)) != 0;
    }

    /**
     * Under traffic the result may be too low for a moment, but never too high, since an export cannot take back what it
     * has reported. A flush empties the flow's word before it adds to the total, and this reads them in the other order.
     */
    public static long get(Connections table, long connection, boolean reply, int total) {
        long flushed = Memory.getLong(ConnectionRecord.total(connection, reply, total));
        VarHandle.loadLoadFence();
        int word = FlowRecord.count(table.flow(connection, reply));
        int recent =
                total == PACKETS ? packets(word) : (word >>> IP_SHIFT) + (total == FRAME_BYTES ? overhead(word) : 0);
        return flushed + recent;
    }

    /** For a connection that no packet reaches meanwhile. */
    public static void set(Connections table, long flow, long packets, long frameBytes, long ipBytes) {
        FlowRecord.setCount(flow, 0);
        for (int total = PACKETS; total <= IP_BYTES; total++) {
            Memory.putLong(ConnectionRecord.total(table.connectionOf(flow), FlowRecord.isReply(flow), total), 0);
        }
        addToConnection(table, flow, packets, frameBytes, ipBytes);
        table.extras.restored.set(FlowRecord.connection(flow), FlowRecord.isReply(flow), packets, ipBytes);
    }

    private static void addToConnection(Connections table, long flow, long packets, long frameBytes, long ipBytes) {
        long connection = table.connectionOf(flow);
        increase(ConnectionRecord.total(connection, FlowRecord.isReply(flow), PACKETS), packets);
        increase(ConnectionRecord.total(connection, FlowRecord.isReply(flow), FRAME_BYTES), frameBytes);
        increase(ConnectionRecord.total(connection, FlowRecord.isReply(flow), IP_BYTES), ipBytes);
    }

    private static void increase(long at, long amount) {
        Memory.putLong(at, Memory.getLong(at) + amount);
    }

    private static int packets(int word) {
        return word & (1 << PACKET_BITS) - 1;
    }

    private static int overhead(int word) {
        return word >>> PACKET_BITS & (1 << OVERHEAD_BITS) - 1;
    }
}
