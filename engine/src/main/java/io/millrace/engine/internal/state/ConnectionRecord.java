package io.millrace.engine.internal.state;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * What a connection's two flows share. Ordinary packets do not read it.
 *
 * <pre>
 *  0       8     24      32      40       48        56          64       96     112        120       128
 *  | state | TCP | flows | ports | leases | created | envelopes | counts | MACs | identity | unkeyed |
 *
 *  state:  serial (62 bits), life (2): OPENING ─► LIVE ─► (MOVING ─►) ENDED, each step one CAS
 *  MACs:   the request's sender (6 bytes), the reply's (6), and the last drop (4): second of life (24 bits), reason (8)
 * </pre>
 *
 * Flows, ports, leases and envelopes are pairs of ints. A hazard on either flow protects both, and this record.
 */
public final class ConnectionRecord {
    public static final int BYTES = 128;
    public static final int NONE = -1;
    public static final int MAX_LEASES = 2;

    /** Alive, and on its way to a larger table: it can end only there. */
    public static final int MOVING = 0;

    public static final int OPENING = 1;
    public static final int LIVE = 2;
    public static final int ENDED = 3;

    private static final DropReason[] REASONS = DropReason.values();
    private static final long SECOND = 1_000_000_000;

    private static final int PAIR = 2 * Integer.BYTES;
    private static final int STATE = 0;
    private static final int TCP = STATE + Long.BYTES;
    private static final int FLOWS = TCP + 2 * Long.BYTES;
    private static final int PORTS = FLOWS + PAIR;
    private static final int LEASES = PORTS + PAIR;
    private static final int CREATED = LEASES + PAIR;
    private static final int ENVELOPES = CREATED + Long.BYTES;
    private static final int COUNTS = ENVELOPES + PAIR;
    private static final int MACS = COUNTS + 4 * Long.BYTES;
    private static final int LAST_DROP = MACS + 12;
    private static final int IDENTITY = LAST_DROP + Integer.BYTES;
    private static final int UNKEYED = IDENTITY + Long.BYTES;

    static {
        assert Tracker.SHARED_BYTES <= FLOWS - TCP && UNKEYED + Long.BYTES == BYTES;
    }

    private ConnectionRecord() {}

    public static void init(long at, long serial, long now) {
        Memory.putLongRelease(at + STATE, serial << 2 | OPENING);
        putLong(at + TCP, 0);
        putLong(at + TCP + Long.BYTES, 0);
        putLong(at + CREATED, now);
        putLong(at + ENVELOPES, -1L); // NONE twice
        for (int count = 0; count < 4; count++) {
            putLong(at + COUNTS + 8L * count, 0);
        }
        putLong(at + IDENTITY, serial);
    }

    /** Takes over the history of a connection that this one replaces. */
    public static void inherit(long at, long from) {
        Memory.copyWords(from + TCP, at + TCP, 2);
        putLong(at + CREATED, created(from));
        Memory.copyWords(from + COUNTS, at + COUNTS, (BYTES - COUNTS) / Long.BYTES);
    }

    public static void setCreated(long at, long time) {
        putLong(at + CREATED, time);
    }

    /** Before the record is published. */
    public static void setCounts(long at, boolean reply, long packets, long bytes) {
        putLong(at + COUNTS + 4 * side(reply), packets);
        putLong(at + COUNTS + 4 * side(reply) + Long.BYTES, bytes);
    }

    public static long state(long at) {
        return Memory.getLongVolatile(at + STATE);
    }

    public static int lifeOf(long state) {
        return (int) state & 3;
    }

    /** Names a connection to the user: the low bits of its serial, and its index. Always positive. */
    public static long handle(long at, int index) {
        return (state(at) >>> 2 << 30 | index + 1) & Long.MAX_VALUE;
    }

    public static int indexOf(long handle) {
        return ((int) handle & (1 << 30) - 1) - 1;
    }

    public static int life(long at) {
        return lifeOf(state(at));
    }

    /** Whether it is live or moving. */
    public static boolean isAlive(long at) {
        return isAliveIn(state(at));
    }

    public static boolean isAliveIn(long state) {
        return lifeOf(state) == LIVE || lifeOf(state) == MOVING;
    }

    /** Whether it is alive, and still the connection that had this state. */
    public static boolean isStill(long at, long earlierState) {
        long state = state(at);
        return state >>> 2 == earlierState >>> 2 && isAliveIn(state);
    }

    public static boolean changeLife(long at, int from, int to) {
        long serial = state(at) & ~3L;
        return Memory.casLong(at + STATE, serial | from, serial | to);
    }

    public static long tcp(long at) {
        return at + TCP;
    }

    public static int flow(long at, boolean reply) {
        return getInt(at + FLOWS + side(reply));
    }

    public static void setFlows(long at, int request, int reply) {
        putInt(at + FLOWS, request);
        putInt(at + FLOWS + Integer.BYTES, reply);
    }

    /** The port whose policy judged it first. */
    public static int port(long at) {
        return getInt(at + PORTS);
    }

    /** The receiver, between two ports of one network; else {@link #NONE}. */
    public static int peerPort(long at) {
        return getInt(at + PORTS + Integer.BYTES);
    }

    public static void setPorts(long at, int port, int peer) {
        putInt(at + PORTS, port);
        putInt(at + PORTS + Integer.BYTES, peer);
    }

    /** A counted reference to a NAT mapping, or {@link #NONE}. */
    public static int lease(long at, int index) {
        return getInt(at + LEASES + 4L * index);
    }

    public static void setLease(long at, int index, int lease) {
        putInt(at + LEASES + 4L * index, lease);
    }

    public static long created(long at) {
        return getLong(at + CREATED);
    }

    /** The block with a direction's further envelopes, or {@link #NONE}. */
    public static int envelopeBlock(long at, boolean reply) {
        return Memory.getIntAcquire(at + ENVELOPES + side(reply));
    }

    public static boolean attachEnvelopeBlock(long at, boolean reply, int block) {
        return Memory.casInt(at + ENVELOPES + side(reply), NONE, block);
    }

    public static long packets(long at, boolean reply) {
        return getLong(at + COUNTS + 4 * side(reply));
    }

    public static long bytes(long at, boolean reply) {
        return getLong(at + COUNTS + 4 * side(reply) + Long.BYTES);
    }

    public static void addCounts(long at, boolean reply, int packets, int bytes) {
        Memory.getAndAddLong(at + COUNTS + 4 * side(reply), packets);
        Memory.getAndAddLong(at + COUNTS + 4 * side(reply) + Long.BYTES, bytes);
    }

    /** From the first packet's innermost Ethernet header, for the frames that we send in an endpoint's name. */
    public static long senderMac(long at, boolean reply) {
        long word = getLong(at + MACS);
        return reply ? (word & 0xffff) << 32 | Integer.toUnsignedLong(getInt(at + MACS + Long.BYTES)) : word >>> 16;
    }

    @SuppressWarnings("EnumOrdinal") // the number never leaves the process
    public static void noteDrop(long at, DropReason reason, long now) {
        long second = Math.max(0, Math.min((now - created(at)) / SECOND, 0xffffff));
        putInt(at + LAST_DROP, (int) second << 8 | reason.ordinal() + 1);
    }

    public static @Nullable DropReason lastDrop(long at) {
        int reason = getInt(at + LAST_DROP) & 0xff;
        return reason == 0 ? null : REASONS[reason - 1];
    }

    /** Up to a second early. */
    public static long lastDropTime(long at) {
        return created(at) + (getInt(at + LAST_DROP) >>> 8) * SECOND;
    }

    /** The same from creation to end, though a change of translation replaces the record. */
    public static long identity(long at) {
        return getLong(at + IDENTITY);
    }

    public static long unkeyed(long at) {
        return getLong(at + UNKEYED);
    }

    public static void setFirstPacket(long at, long srcMac, long dstMac, long unkeyed) {
        putLong(at + MACS, srcMac << 16 | dstMac >>> 32);
        putInt(at + MACS + Long.BYTES, (int) dstMac);
        putInt(at + LAST_DROP, 0);
        putLong(at + UNKEYED, unkeyed);
    }

    private static long side(boolean reply) {
        return reply ? Integer.BYTES : 0;
    }
}
