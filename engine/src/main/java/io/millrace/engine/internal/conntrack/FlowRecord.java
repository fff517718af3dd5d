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
import java.nio.ByteOrder;

/**
 * One direction of a connection, in the flow table. All that an ordinary packet needs is in one cache line.
 *
 * <pre>
 *  0          16     20         22         28      32          40           44         64
 *  | key head | plan | MAC pair | operands | count | last seen | connection | TCP side |
 *
 *  spill, IPv4:  | the rest of the key | outer headers | long operands |  ...  | longer still |
 *  spill, IPv6:  | the rest of the key | long operands | outer headers |  ...  | longer still |
 * </pre>
 *
 * The key, the operands and the connection are fixed once the record is published. The plan and the {@link MacPairs MAC pair}
 * change atomically. The rest is written plainly by the worker that forwards the direction.
 */
public final class FlowRecord {
    public static final int BYTES = 64;
    public static final int MAX_OPERAND_BYTES = 72;

    /** Longer ones lie in two pieces. */
    public static final int MAX_OPERAND_BYTES_IN_PLACE = 64;

    public static final int NO_PLAN = 0;

    /** The top bit of the plan's word, which no id uses. */
    private static final int ANSWERED = 1 << 31;

    private static final int HEAD_OPERAND_BYTES = 6;
    static final int HEAD_WORDS = 2;
    private static final int PLAN = HEAD_WORDS * Long.BYTES;
    private static final int OPERANDS = PLAN + Integer.BYTES + Character.BYTES;
    private static final int COUNT = OPERANDS + HEAD_OPERAND_BYTES;
    private static final int LAST_SEEN = COUNT + Integer.BYTES;
    private static final int CONNECTION = LAST_SEEN + Long.BYTES;
    private static final int TCP = CONNECTION + Integer.BYTES;

    // Where the plan and the MAC pair lie in the long that holds both.
    private static final int PLAN_SHIFT = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? 0 : 32;
    private static final int PAIR_SHIFT = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? 32 : 16;
    private static final long PAIR = 0xffffL << PAIR_SHIFT;

    private static final int LINE_WORDS = 8;

    /** A plane of their own, after the longest key and outer headers. What overflows it is in the word before. */
    private static final int OPERAND_SPILL = 4 * LINE_WORDS;

    /** The top bit of the connection's word: the connection's record knows that this direction has sent a PSH. */
    private static final int PSH_NOTED = 1 << 31;

    /** The next bit: the spill has a set of outer headers. */
    private static final int HAS_FIRST_SET = 1 << 30;

    private static final int PSH = 0x08;

    /** PSH, URG, ECE and CWR. A segment with any other flag but ACK needs the whole tracker anyway. */
    private static final int OCCASIONAL_FLAGS = 0xe8;

    static final Layout LAYOUT = new Layout(BYTES, HEAD_WORDS, Keys.MAX_WORDS, OPERAND_SPILL + LINE_WORDS);

    static {
        assert TCP + Side.BYTES <= BYTES : "a flow must fit its cache line";
    }

    private FlowRecord() {}

    public static void init(long record, int connection, boolean reply, long now) {
        putLong(record + PLAN, NO_PLAN); // and no MAC pair
        putInt(record + COUNT, 0);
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
        return Math.max(keyWords(record) - HEAD_WORDS, Keys.isIpv6(keyHead(record)) ? LINE_WORDS : 0);
    }

    public static long secondSpillLine(Table flows, int slot) {
        return flows.spill(slot, LINE_WORDS);
    }

    public static int planId(long record) {
        return getInt(record + PLAN) & ~ANSWERED;
    }

    /** The plan's id for the fast path. It names no plan while the flow {@link #isAnswered}. */
    public static int fastPlanId(long record) {
        return getInt(record + PLAN);
    }

    /** The plan and the MAC pair that it has admitted, read together. */
    public static long planWord(long record) {
        return getLong(record + PLAN);
    }

    public static int fastPlanIdIn(long planWord) {
        return (int) (planWord >>> PLAN_SHIFT);
    }

    static int planIdIn(long planWord) {
        return fastPlanIdIn(planWord) & ~ANSWERED;
    }

    public static int macPairIn(long planWord) {
        return (char) (planWord >>> PAIR_SHIFT);
    }

    /** Only if the plan's word is still as it was read. */
    static boolean setMacPair(long record, long planWord, int pair) {
        return Memory.casLong(record + PLAN, planWord, planWord & ~PAIR | (long) pair << PAIR_SHIFT);
    }

    static void forgetMacPair(long record) {
        changePlanWord(record, PAIR, 0);
    }

    /** Returns the id that it had. */
    static int setPlanId(long record, int id, int pair) {
        return planIdIn(
                changePlanWord(record, inPlanWord(~ANSWERED) | PAIR, inPlanWord(id) | (long) pair << PAIR_SHIFT));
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
        changePlanWord(record, inPlanWord(ANSWERED), answered ? inPlanWord(ANSWERED) : 0);
    }

    private static long inPlanWord(int bits) {
        return Integer.toUnsignedLong(bits) << PLAN_SHIFT;
    }

    private static long changePlanWord(long record, long clear, long set) {
        long word;
        do {
            word = Memory.getLongVolatile(record + PLAN);
        } while (!Memory.casLong(record + PLAN, word, word & ~clear | set));
        return word;
    }

    public static long lastSeen(long record) {
        return getLong(record + LAST_SEEN);
    }

    public static void setLastSeen(long record, long time) {
        putLong(record + LAST_SEEN, time);
    }

    public static int connection(long record) {
        return (getInt(record + CONNECTION) & ~(PSH_NOTED | HAS_FIRST_SET)) >>> 1;
    }

    public static boolean isReply(long record) {
        return (getInt(record + CONNECTION) & 1) != 0;
    }

    /** See {@link OuterHeaders}. */
    static boolean hasFirstSet(long record) {
        return (getInt(record + CONNECTION) & HAS_FIRST_SET) != 0;
    }

    /** Before the record is published. */
    static void setHasFirstSet(long record) {
        putInt(record + CONNECTION, getInt(record + CONNECTION) | HAS_FIRST_SET);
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

    /** For at most {@link #MAX_OPERAND_BYTES_IN_PLACE}. */
    public static long operandsInPlace(Table flows, int slot, int bytes) {
        return bytes <= HEAD_OPERAND_BYTES ? flows.record(slot) + OPERANDS : spilledOperands(flows, slot, bytes);
    }

    /** Where operands start that do not fit the record: in the spill's first line if they fit there. */
    private static long spilledOperands(Table flows, int slot, int bytes) {
        long head = keyHead(flows.record(slot));
        int tail = Keys.words(head) - HEAD_WORDS;
        boolean isTunnelled = tail > 1 || (tail == 1 && !Keys.isVlanWord(getLong(flows.spill(slot, 0))));
        int free = Keys.isIpv6(head) ? tail : isTunnelled ? LINE_WORDS : tail + OuterHeaders.UNTUNNELLED_WORDS;
        return flows.spill(slot, bytes <= (LINE_WORDS - free) * Long.BYTES ? free : OPERAND_SPILL);
    }

    /** Before the record is published. */
    public static void writeOperands(Table flows, int slot, long from, int bytes) {
        long head = flows.record(slot) + OPERANDS;
        putInt(head, getInt(from));
        Memory.putChar(head + Integer.BYTES, Memory.getChar(from + Integer.BYTES));
        if (bytes > HEAD_OPERAND_BYTES) {
            Memory.copyWords(from, spilledOperands(flows, slot, bytes), Math.min(LINE_WORDS, (bytes + 7) / Long.BYTES));
        }
        if (bytes > MAX_OPERAND_BYTES_IN_PLACE) {
            putLong(flows.spill(slot, OPERAND_SPILL - 1), getLong(from + MAX_OPERAND_BYTES_IN_PLACE));
        }
    }

    /** Where a program can read the operands: in place if they are in one piece, else gathered at {@code scratch}. */
    public static long operands(Table flows, int slot, int bytes, long scratch) {
        if (bytes <= MAX_OPERAND_BYTES_IN_PLACE) {
            return operandsInPlace(flows, slot, bytes);
        }
        Memory.copyWords(flows.spill(slot, OPERAND_SPILL), scratch, LINE_WORDS);
        putLong(scratch + MAX_OPERAND_BYTES_IN_PLACE, getLong(flows.spill(slot, OPERAND_SPILL - 1)));
        return scratch;
    }
}
