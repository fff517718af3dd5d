package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import java.nio.ByteOrder;

/**
 * One packet of a burst. Descriptors are in native memory so that a stage walks them with one pointer and no bounds
 * checks.
 *
 * <pre>
 *  0         8        12       16        20       24       32        40         48      64
 *  | address | length | origin | missing | result | source | summary | operands | notes |
 *
 *  origin:  port (15 bits), bare IP (1), headroom (16)
 *  result:  egress port or drop reason (16), verdict (16)
 *  source:  what turns the address back into an index in the caller's buffer
 * </pre>
 *
 * The second half is what the stages hand each other while the burst is processed.
 */
@SuppressWarnings("EnumOrdinal") // the numbers never leave the process
public final class Descriptor {
    public static final int BYTES = 64;
    public static final int MAX_PORT = 0x7fff;
    public static final int MAX_HEADROOM = 0xffff;
    public static final int BARE_IP = 0x8000;

    private static final int ADDRESS = 0;
    private static final int LENGTH = ADDRESS + Long.BYTES;
    private static final int ORIGIN = LENGTH + Integer.BYTES;
    private static final int MISSING = ORIGIN + Integer.BYTES;
    private static final int RESULT = MISSING + Integer.BYTES;
    private static final int SOURCE = RESULT + Integer.BYTES;
    private static final int SUMMARY = SOURCE + Long.BYTES;
    private static final int OPERANDS = SUMMARY + Long.BYTES;

    /** Where the rest begins, which the engine lays out. */
    public static final int NOTES = OPERANDS + Long.BYTES;

    private static final boolean LITTLE_ENDIAN = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
    /** In the long that holds the origin and the missing bytes. */
    private static final long NOT_WHOLE_ETHERNET =
            Long.rotateLeft(-1L << Integer.SIZE | BARE_IP, LITTLE_ENDIAN ? 0 : Integer.SIZE);

    private static final Verdict[] VERDICTS = Verdict.values();
    private static final DropReason[] REASONS = DropReason.values();

    public static final int FORWARDED = Verdict.FORWARD.ordinal() << 16;
    public static final int HELD = Verdict.HOLD.ordinal() << 16;
    public static final int PUNTED = Verdict.PUNT.ordinal() << 16;
    private static final int DROPPED = Verdict.DROP.ordinal() << 16;

    private Descriptor() {}

    public static int origin(int port, Link link, int headroom) {
        return headroom << 16 | (link == Link.IP ? BARE_IP : 0) | port;
    }

    public static void init(long at, long address, int length, int origin, long source) {
        putLong(at + ADDRESS, address);
        putInt(at + LENGTH, length);
        putInt(at + ORIGIN, origin);
        putLong(at + MISSING, 0); // and the result
        putLong(at + SOURCE, source);
    }

    public static long address(long at) {
        return getLong(at + ADDRESS);
    }

    public static int length(long at) {
        return getInt(at + LENGTH);
    }

    /** The port, with {@link #BARE_IP} set if the packet has no Ethernet header. */
    public static int portAndLink(long at) {
        return Memory.getChar(at + ORIGIN + (LITTLE_ENDIAN ? 0 : Character.BYTES));
    }

    public static int port(long at) {
        return getInt(at + ORIGIN) & MAX_PORT;
    }

    public static boolean isEthernet(long at) {
        return (getInt(at + ORIGIN) & BARE_IP) == 0;
    }

    /** Whether it starts with an Ethernet header, and no capture has cut it. */
    static boolean isWholeEthernet(long at) {
        return (getLong(at + ORIGIN) & NOT_WHOLE_ETHERNET) == 0;
    }

    public static int headroom(long at) {
        return getInt(at + ORIGIN) >>> 16;
    }

    public static int missing(long at) {
        return getInt(at + MISSING);
    }

    public static void setMissing(long at, int bytes) {
        putInt(at + MISSING, bytes);
    }

    public static int wireLength(long at) {
        return length(at) + missing(at);
    }

    /** The {@link Summary} of the frame as it arrived. */
    public static long summary(long at) {
        return getLong(at + SUMMARY);
    }

    // Parts of the summary of a frame that the quick parser took. Each is one load, where a shift and a mask take three
    // instructions.

    public static int shape(long at) {
        return Memory.getChar(at + partOfSummary(Summary.SHAPE_SHIFT, Character.BYTES));
    }

    /** The address of the innermost transport header, until the packet is edited. */
    public static long transport(long at) {
        return address(at) + Memory.u8(at + partOfSummary(0, Byte.BYTES));
    }

    public static int transportBytes(long at) {
        return Memory.getChar(at + partOfSummary(Summary.TRANSPORT_BYTES_SHIFT, Character.BYTES));
    }

    public static int ipBytes(long at) {
        return Memory.u8(at + partOfSummary(Summary.IP_HEADER_SHIFT, Byte.BYTES)) + transportBytes(at);
    }

    public static int frameBytes(long at) {
        return Memory.getChar(at + partOfSummary(Summary.FRAME_BYTES_SHIFT, Character.BYTES));
    }

    private static int partOfSummary(int shift, int bytes) {
        return SUMMARY + (LITTLE_ENDIAN ? shift / Byte.SIZE : Long.BYTES - bytes - shift / Byte.SIZE);
    }

    public static void setSummary(long at, long summary) {
        putLong(at + SUMMARY, summary);
    }

    /** The address of its program's operands. */
    public static long operands(long at) {
        return getLong(at + OPERANDS);
    }

    public static void setOperands(long at, long address) {
        putLong(at + OPERANDS, address);
    }

    /** Records that a packet now starts so many bytes earlier. */
    public static void resize(long at, int growth, int length, boolean ethernet) {
        putLong(at + ADDRESS, address(at) - growth);
        putInt(at + LENGTH, length);
        int headroom = Math.min(headroom(at) - growth, MAX_HEADROOM);
        putInt(at + ORIGIN, headroom << 16 | (ethernet ? 0 : BARE_IP) | port(at));
    }

    /** Where the packet starts in the caller's buffer. */
    public static int offset(long at) {
        return (int) (address(at) - getLong(at + SOURCE));
    }

    /** Follows a packet whose bytes, headroom included, have moved. */
    public static void move(long at, long distance) {
        putLong(at + ADDRESS, address(at) + distance);
        putLong(at + SOURCE, getLong(at + SOURCE) + distance);
    }

    public static void load(long at, Packet packet) {
        packet.wrap(address(at), length(at), headroom(at), isEthernet(at));
        packet.missing = missing(at);
    }

    /** Records where an edit has left the packet. */
    public static void store(long at, Packet packet) {
        putLong(at + ADDRESS, packet.address);
        putInt(at + LENGTH, packet.length);
        putInt(at + MISSING, packet.missing);
        int headroom = Math.min(packet.headroom, MAX_HEADROOM);
        putInt(at + ORIGIN, origin(port(at), packet.ethernet ? Link.ETHERNET : Link.IP, headroom));
    }

    public static int result(long at) {
        return getInt(at + RESULT);
    }

    public static void setResult(long at, int result) {
        putInt(at + RESULT, result);
    }

    public static int dropped(DropReason reason) {
        return DROPPED | reason.ordinal();
    }

    public static boolean isForwarded(int result) {
        return hasVerdict(result, Verdict.FORWARD);
    }

    public static boolean hasVerdict(int result, Verdict verdict) {
        return result >>> 16 == verdict.ordinal();
    }

    public static Verdict verdictOf(int result) {
        return isForwarded(result) ? Verdict.FORWARD : VERDICTS[result >>> 16]; // the JIT folds the first case
    }

    public static int egressOf(int result) {
        return result & 0xffff;
    }

    public static DropReason reasonOf(int result) {
        return REASONS[result & 0xffff];
    }
}
