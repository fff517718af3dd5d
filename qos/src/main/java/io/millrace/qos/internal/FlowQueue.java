package io.millrace.qos.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

/**
 * One flow's waiting packets, oldest first. It takes one of the {@link Cells}, and exists only while it has packets.
 *
 * <pre>
 *  0      8     16     20       24         28        32     40     48        56          64              72
 *  | high | low | part | outlet | priority | deficit | head | tail | backlog | next turn | next in index |
 * </pre>
 */
final class FlowQueue {
    private static final int HIGH = 0;
    private static final int LOW = HIGH + Long.BYTES;
    private static final int PART = LOW + Long.BYTES;
    private static final int OUTLET = PART + Integer.BYTES;
    private static final int PRIORITY = OUTLET + Integer.BYTES;
    private static final int DEFICIT = PRIORITY + Integer.BYTES;
    private static final int HEAD = DEFICIT + Integer.BYTES;
    private static final int TAIL = HEAD + Long.BYTES;
    private static final int BACKLOG = TAIL + Long.BYTES;
    private static final int NEXT_TURN = BACKLOG + Long.BYTES;
    private static final int NEXT_IN_INDEX = NEXT_TURN + Long.BYTES;

    private FlowQueue() {}

    static void init(long queue, Arrival first, int outlet) {
        putLong(queue + HIGH, first.high);
        putLong(queue + LOW, first.low);
        putInt(queue + PART, first.part);
        putInt(queue + OUTLET, outlet);
        putInt(queue + PRIORITY, first.priority);
        putLong(queue + HEAD, Cells.NONE);
        putLong(queue + BACKLOG, 0);
    }

    static void add(long queue, long packet) {
        if (isEmpty(queue)) {
            putLong(queue + HEAD, packet);
        } else {
            HeldPacket.setNext(getLong(queue + TAIL), packet);
        }
        putLong(queue + TAIL, packet);
        putLong(queue + BACKLOG, backlog(queue) + HeldPacket.ipBytes(packet));
    }

    static long removeHead(long queue) {
        long packet = getLong(queue + HEAD);
        putLong(queue + HEAD, HeldPacket.next(packet));
        putLong(queue + BACKLOG, backlog(queue) - HeldPacket.ipBytes(packet));
        return packet;
    }

    static boolean isEmpty(long queue) {
        return getLong(queue + HEAD) == Cells.NONE;
    }

    static int headBytes(long queue) {
        return HeldPacket.ipBytes(getLong(queue + HEAD));
    }

    static long backlog(long queue) {
        return getLong(queue + BACKLOG);
    }

    static long high(long queue) {
        return getLong(queue + HIGH);
    }

    static long low(long queue) {
        return getLong(queue + LOW);
    }

    static int part(long queue) {
        return getInt(queue + PART);
    }

    static int outlet(long queue) {
        return getInt(queue + OUTLET);
    }

    static int priority(long queue) {
        return getInt(queue + PRIORITY);
    }

    static int deficit(long queue) {
        return getInt(queue + DEFICIT);
    }

    static void setDeficit(long queue, int bytes) {
        putInt(queue + DEFICIT, bytes);
    }

    static long nextTurn(long queue) {
        return getLong(queue + NEXT_TURN);
    }

    static void setNextTurn(long queue, long next) {
        putLong(queue + NEXT_TURN, next);
    }

    static long nextInIndex(long queue) {
        return getLong(queue + NEXT_IN_INDEX);
    }

    static void setNextInIndex(long queue, long next) {
        putLong(queue + NEXT_IN_INDEX, next);
    }
}
