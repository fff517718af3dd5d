package io.millrace.engine.internal.conntrack;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.flowtable.internal.Layout;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Keys;
import io.millrace.tcp.internal.Side;

/**
 * One direction of a connection, in the flow table. All that an ordinary packet needs is in one cache line.
 *
 * <pre>
 *  0          16     20      24         32          40           44         64
 *  | key head | plan | count | operands | last seen | connection | TCP side |
 *
 *  spill:  | the rest of the key | outer headers |   ...   | the rest of the operands |
 * </pre>
 *
 * The key, the operands and the connection are fixed once the record is published. The plan changes atomically.
 * The rest is written plainly by the worker that forwards the direction.
 */
public final class FlowRecord {
    public static final int BYTES = 64;
    public static final int MAX_OPERAND_BYTES = 72;
    public static final int NO_PLAN = 0;

    /** The top bit of the plan's word, which no id uses. */
    private static final int ANSWERED = 1 << 31;

    private static final int HEAD_WORDS = 2;
    private static final int PLAN = HEAD_WORDS * Long.BYTES;
    private static final int COUNT = PLAN + Integer.BYTES;
    private static final int OPERANDS = COUNT + Integer.BYTES;
    private static final int LAST_SEEN = OPERANDS + Long.BYTES;
    private static final int CONNECTION = LAST_SEEN + Long.BYTES;
    private static final int TCP = CONNECTION + Integer.BYTES;

    /** In a plane of their own, after the longest key and outer headers. */
    public static final int OPERAND_SPILL = 32;

    public static final Layout LAYOUT = new Layout(BYTES, HEAD_WORDS, Keys.MAX_WORDS, OPERAND_SPILL + 8);

    /** The top bit of the connection's word: the connection's record knows that this direction has sent a PSH. */
    private static final int PSH_NOTED = 1 << 31;

    private static final int PSH = 0x08;

    /** PSH, URG, ECE and CWR. A segment with any other flag but ACK takes the slow path anyway. */
    private static final int OCCASIONAL_FLAGS = 0xe8;

    static {
        assert TCP + Side.BYTES <= BYTES : "a flow must fit its cache line";
    }

    private FlowRecord() {}

    public static void init(long record, int connection, boolean reply, long now) {
        putLong(record + PLAN, NO_PLAN); // and the count
        putLong(record + LAST_SEEN, now);
        putInt(record + CONNECTION, connection << 1 | (reply ? 1 : 0));
        for (int at = 0; at < Side.BYTES; at += Integer.BYTES) {
            putInt(record + TCP + at, 0);
        }
    }

    /** Takes over the traffic history of a flow that this one replaces. */
    public static void inherit(long record, long from) {
        putInt(record + PLAN, getInt(from + PLAN) & ANSWERED);
        putInt(record + COUNT, getInt(from + COUNT));
        putLong(record + LAST_SEEN, getLong(from + LAST_SEEN));
        Memory.copy(from + TCP, record + TCP, Side.BYTES);
    }

    public static long keyHead(long record) {
        return getLong(record);
    }

    public static int keyWords(long record) {
        return Keys.words(keyHead(record));
    }

    /** The spill word at which the outer headers start. */
    public static int outerHeaderWord(long record) {
        return keyWords(record) - HEAD_WORDS;
    }

    public static int planId(long record) {
        return getInt(record + PLAN) & ~ANSWERED;
    }

    /** The plan's id for the fast path. It names no plan while the flow {@link #isAnswered}. */
    public static int fastPlanId(long record) {
        return getInt(record + PLAN);
    }

    /** Returns the id that it had. */
    static int setPlanId(long record, int id) {
        return changePlanWord(record, ANSWERED, id) & ~ANSWERED;
    }

    /** For a flow whose connection has ended, which no other thread has cause to mark. */
    public static void clearPlanId(long record) {
        Memory.putIntRelease(record + PLAN, getInt(record + PLAN) & ANSWERED);
    }

    /** Whether this is the request flow of a connection that has had a reply, and that its next packet confirms. */
    public static boolean isAnswered(long record) {
        return getInt(record + PLAN) < 0;
    }

    public static void setAnswered(long record, boolean answered) {
        changePlanWord(record, ~ANSWERED, answered ? ANSWERED : 0);
    }

    private static int changePlanWord(long record, int keep, int set) {
        int word;
        do {
            word = Memory.getIntVolatile(record + PLAN);
        } while (!Memory.casInt(record + PLAN, word, word & keep | set));
        return word;
    }

    public static long lastSeen(long record) {
        return getLong(record + LAST_SEEN);
    }

    public static void setLastSeen(long record, long time) {
        putLong(record + LAST_SEEN, time);
    }

    public static int connection(long record) {
        return (getInt(record + CONNECTION) & ~PSH_NOTED) >>> 1;
    }

    public static boolean isReply(long record) {
        return (getInt(record + CONNECTION) & 1) != 0;
    }

    public static long tcpSide(long record) {
        return record + TCP;
    }

    /** Whether a segment may have a flag that the connection's record has yet to note. */
    public static boolean mayHaveNewFlags(long record, int flags) {
        return (flags & OCCASIONAL_FLAGS & ~(getInt(record + CONNECTION) >> 31 & PSH)) != 0;
    }

    public static void noteFlags(long record, int flags) {
        putInt(record + CONNECTION, getInt(record + CONNECTION) | ((flags & PSH) != 0 ? PSH_NOTED : 0));
    }

    /** See {@link Counts}. */
    static int count(long record) {
        return getInt(record + COUNT);
    }

    static void setCount(long record, int word) {
        putInt(record + COUNT, word);
    }

    public static long firstOperands(long record) {
        return getLong(record + OPERANDS);
    }

    public static void writeOperands(Table flows, int slot, long from, int bytes) {
        putLong(flows.record(slot) + OPERANDS, getLong(from));
        for (int at = Long.BYTES; at < bytes; at += Long.BYTES) {
            putLong(moreOperands(flows, slot) + at - Long.BYTES, getLong(from + at));
        }
    }

    /** Where a program can read the operands: in place if they fit the record, else gathered at {@code scratch}. */
    public static long operands(Table flows, int slot, int bytes, long scratch) {
        long first = flows.record(slot) + OPERANDS;
        if (bytes <= Long.BYTES) {
            return first;
        }
        putLong(scratch, getLong(first));
        Memory.copyWords(moreOperands(flows, slot), scratch + Long.BYTES, (bytes - 1) / Long.BYTES);
        return scratch;
    }

    private static long moreOperands(Table flows, int slot) {
        return flows.spill(slot, OPERAND_SPILL);
    }
}
