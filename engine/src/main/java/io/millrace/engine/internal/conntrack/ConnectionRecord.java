package io.millrace.engine.internal.conntrack;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.engine.internal.nat.Mappings;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.tcp.internal.Tracker;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * What a connection's two flows share. Ordinary packets do not read it.
 *
 * <pre>
 *  0       8     24      32      36      40       48        56              64       112    124         128
 *  | state | TCP | flows | ports | marks | leases | created | outer headers | totals | MACs | last drop |
 *
 *  state:      serial (62 bits), life (2): OPENING ─► LIVE ─► (MOVING ─►) ENDED, each step one CAS
 *  marks:      the TCP flags seen in requests (1 byte) and in replies (1), and whether it has {@link Extras} (1)
 *              and {@link RestoredCounts} (1)
 *  last drop:  second of its life (24 bits), reason (8)
 * </pre>
 *
 * Flows, ports, leases, outer headers, totals and MACs are pairs. A hazard on either flow protects both, and this record.
 */
public final class ConnectionRecord {
    public static final int NONE = -1;
    static final int BYTES = 128;

    /** Alive, and on its way to a larger table: it can end only there. */
    static final int MOVING = 0;

    static final int OPENING = 1;
    static final int LIVE = 2;
    static final int ENDED = 3;

    private static final DropReason[] REASONS = DropReason.values();
    private static final long SECOND = 1_000_000_000;
    private static final int MAC_BYTES = 6;

    private static final int STATE = 0;
    private static final int TCP = STATE + Long.BYTES;
    private static final int FLOWS = TCP + 2 * Long.BYTES;
    private static final int PORTS = FLOWS + 2 * Integer.BYTES;
    private static final int TCP_FLAGS = PORTS + 2 * Short.BYTES;
    private static final int HAS_EXTRAS = TCP_FLAGS + 2;
    private static final int RESTORED = HAS_EXTRAS + 1;
    private static final int LEASES = RESTORED + 1;
    private static final int CREATED = LEASES + Mappings.MAX_LEASES * Integer.BYTES;
    private static final int OUTER_HEADERS = CREATED + Long.BYTES;
    private static final int TOTALS = OUTER_HEADERS + 2 * Integer.BYTES;
    private static final int MACS = TOTALS + 6 * Long.BYTES;
    private static final int LAST_DROP = MACS + 2 * MAC_BYTES;

    static {
        assert Tracker.SHARED_BYTES <= FLOWS - TCP && LAST_DROP + Integer.BYTES == BYTES;
    }

    private ConnectionRecord() {}

    static void init(long at, long serial, long now, int requestSlot, int replySlot) {
        Memory.putLongRelease(at + STATE, serial << 2 | OPENING);
        putLong(at + TCP, 0);
        putLong(at + TCP + Long.BYTES, 0);
        putInt(at + FLOWS, requestSlot);
        putInt(at + FLOWS + Integer.BYTES, replySlot);
        putInt(at + TCP_FLAGS, 0); // and the other marks
        putLong(at + CREATED, now);
        putLong(at + OUTER_HEADERS, NONE); // twice
        for (int word = TOTALS; word < BYTES; word += Long.BYTES) {
            putLong(at + word, 0);
        }
    }

    /** Takes over the history of a connection that this one replaces. */
    static void inherit(long at, long from) {
        Memory.copyWords(from + TCP, at + TCP, 2);
        Memory.putChar(at + TCP_FLAGS, Memory.getChar(from + TCP_FLAGS));
        putLong(at + CREATED, created(from));
        Memory.copyWords(from + TOTALS, at + TOTALS, (BYTES - TOTALS) / Long.BYTES);
    }

    /** Reads both of its cache lines. */
    static long touch(long at) {
        return getLong(at + CREATED) + getLong(at + TOTALS);
    }

    static long state(long at) {
        return Memory.getLongVolatile(at + STATE);
    }

    static long serial(long at) {
        return state(at) >>> 2;
    }

    /** Names a connection to the user: the low bits of its serial, and its index. Always positive. */
    static long handle(long at, int index) {
        return (serial(at) << 30 | index + 1) & Long.MAX_VALUE;
    }

    public static int indexOf(long handle) {
        return ((int) handle & (1 << 30) - 1) - 1;
    }

    static int life(long at) {
        return (int) state(at) & 3;
    }

    public static boolean isLive(long at) {
        return life(at) == LIVE;
    }

    /** Whether it is live or moving. */
    public static boolean isAlive(long at) {
        return isAliveIn(state(at));
    }

    static boolean isAliveIn(long state) {
        return (state & 3) == LIVE || (state & 3) == MOVING;
    }

    /** Whether it is alive, and still the connection that had this state. */
    static boolean isStill(long at, long earlierState) {
        long state = state(at);
        return state >>> 2 == earlierState >>> 2 && isAliveIn(state);
    }

    static boolean changeLife(long at, int from, int to) {
        long serial = state(at) & ~3L;
        return Memory.casLong(at + STATE, serial | from, serial | to);
    }

    public static long tcp(long at) {
        return at + TCP;
    }

    public static int flow(long at, boolean reply) {
        return getInt(at + FLOWS + side(reply, Integer.BYTES));
    }

    /** The port whose layers were asked first. */
    public static int port(long at) {
        return Memory.getChar(at + PORTS);
    }

    /** The port whose layers were asked second, or {@link #NONE}. */
    public static int peerPort(long at) {
        return (short) Memory.getChar(at + PORTS + Short.BYTES);
    }

    /** A counted reference to a NAT mapping, or {@link #NONE}. */
    public static int lease(long at, int index) {
        return getInt(at + LEASES + 4L * index);
    }

    static boolean hasLease(long at, int lease) {
        return lease(at, 0) == lease || lease(at, 1) == lease;
    }

    /** The ports on which it has room, and its leases. */
    static void setHoldings(long at, int port, int peer, int firstLease, int secondLease) {
        Memory.putChar(at + PORTS, port);
        Memory.putChar(at + PORTS + Short.BYTES, peer);
        putInt(at + LEASES, firstLease);
        putInt(at + LEASES + Integer.BYTES, secondLease);
    }

    static void copyHoldings(long at, long from) {
        setHoldings(at, port(from), peerPort(from), lease(from, 0), lease(from, 1));
    }

    public static int tcpFlags(long at, boolean reply) {
        return Memory.u8(at + TCP_FLAGS + side(reply, 1));
    }

    /** It writes only a flag that is new, since the other direction's worker reads this line too. */
    public static void addTcpFlags(long at, boolean reply, int flags) {
        if ((flags & ~tcpFlags(at, reply)) != 0) {
            Memory.put8(at + TCP_FLAGS + side(reply, 1), tcpFlags(at, reply) | flags);
        }
    }

    static boolean hasExtras(long at) {
        boolean has = Memory.u8(at + HAS_EXTRAS) != 0;
        VarHandle.acquireFence(); // pairs with setHasExtras, so whoever sees the mark sees initialised extras
        return has;
    }

    static void setHasExtras(long at) {
        VarHandle.releaseFence();
        Memory.put8(at + HAS_EXTRAS, 1);
    }

    static boolean isRestored(long at) {
        return Memory.u8(at + RESTORED) != 0;
    }

    static void setRestored(long at) {
        Memory.put8(at + RESTORED, 1);
    }

    public static long created(long at) {
        return getLong(at + CREATED);
    }

    public static void setCreated(long at, long time) {
        putLong(at + CREATED, time);
    }

    /** The block with a direction's further outer headers, or {@link #NONE}. */
    static int outerHeaderBlock(long at, boolean reply) {
        return Memory.getIntAcquire(at + OUTER_HEADERS + side(reply, Integer.BYTES));
    }

    static boolean attachOuterHeaderBlock(long at, boolean reply, int block) {
        return Memory.casInt(at + OUTER_HEADERS + side(reply, Integer.BYTES), NONE, block);
    }

    /** The address of one of the totals that {@link Counts} names. */
    static long total(long at, boolean reply, int total) {
        return at + TOTALS + side(reply, 3 * Long.BYTES) + (long) total * Long.BYTES;
    }

    /** From the first packet's innermost Ethernet header, for the frames that we send in an endpoint's name. */
    public static long senderMac(long at, boolean reply) {
        return Memory.u48(at + MACS + side(reply, MAC_BYTES));
    }

    static void setSenderMacs(long at, long requests, long replies) {
        Memory.put48(at + MACS, requests);
        Memory.put48(at + MACS + MAC_BYTES, replies);
    }

    @SuppressWarnings("EnumOrdinal") // the number never leaves the process
    public static void noteDrop(long at, DropReason reason, long now) {
        long second = Math.max(0, Math.min((now - created(at)) / SECOND, 0xffffff));
        putInt(at + LAST_DROP, (int) second << 8 | reason.ordinal() + 1);
    }

    static @Nullable DropReason lastDrop(long at) {
        int reason = getInt(at + LAST_DROP) & 0xff;
        return reason == 0 ? null : REASONS[reason - 1];
    }

    /** Up to a second early. */
    static long lastDropTime(long at) {
        return created(at) + (getInt(at + LAST_DROP) >>> 8) * SECOND;
    }

    private static long side(boolean reply, int bytes) {
        return reply ? bytes : 0;
    }
}
