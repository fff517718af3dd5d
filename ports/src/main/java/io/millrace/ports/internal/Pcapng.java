package io.millrace.ports.internal;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The block format (draft-ietf-opsawg-pcapng). Each section has its own byte order and interfaces. Every block is a
 * type, a length, a body padded to 4 bytes, and the length again; the bodies that matter start so:
 *
 * <pre>
 *             8              12              16         20         24         28
 *  section    | byte order   | major | minor | section length      | options ...
 *  interface  | link | 0     | snap length   | options ...
 *  enhanced   | interface    | time, high    | low      | captured | original | the frame ... | options ...
 *  obsolete   | if.  | drops | as enhanced ...
 *  simple     | original     | the frame ...
 * </pre>
 */
final class Pcapng implements Format {
    static final int SECTION = 0x0a0d0d0a;

    private static final int INTERFACE = 1;
    private static final int OBSOLETE_PACKET = 2;
    private static final int SIMPLE_PACKET = 3;
    private static final int ENHANCED_PACKET = 6;

    private static final int LENGTH = 4;
    private static final int BODY = 8;
    private static final int TRAILER_BYTES = 4;
    private static final int BYTE_ORDER_MAGIC = 0x1a2b3c4d;
    private static final int MAJOR = 12;
    private static final int MINOR = 14;
    private static final int SECTION_OPTIONS = 24;
    private static final int SNAP_LENGTH = 12;
    private static final int INTERFACE_OPTIONS = 16;
    private static final int TIME_HIGH = 12;
    private static final int TIME_LOW = 16;
    private static final int CAPTURED = 20;
    private static final int ORIGINAL = 24;
    private static final int PACKET_DATA = 28;
    private static final int SIMPLE_DATA = 12;

    private static final int END_OF_OPTIONS = 0;
    private static final int PACKET_FLAGS = 2;
    private static final int TIME_RESOLUTION = 9;
    private static final int FCS_LENGTH = 13;
    private static final int TIME_OFFSET = 14;
    private static final int NOT_FOUND = -1;

    private static final int MAX_INTERFACES = 1 << 16;
    /** Bounds the work of one call. Without it, a gzip bomb of empty blocks could keep a call running indefinitely. */
    private static final int MAX_BYTES_BETWEEN_FRAMES = 64 << 20;

    /**
     * The link type is checked only when a frame uses it, because an unused interface of an unsupported type is no
     * error.
     */
    private record Interface(int linkType, long snapBytes, int fcsBytes, Clock clock) {}

    private final Input input;
    private final List<Interface> interfaces = new ArrayList<>();
    private int blockBytes;

    Pcapng(Input input) throws IOException {
        this.input = input;
        loadBlock(1);
        readSection();
        input.skip(blockBytes);
    }

    @Override
    public boolean next(Frame frame, long number) throws IOException {
        long start = input.position();
        boolean found = false;
        while (!found && input.has(1)) {
            if (input.position() - start > MAX_BYTES_BETWEEN_FRAMES) {
                throw corrupt("follows over " + (MAX_BYTES_BETWEEN_FRAMES >> 20) + " MB of blocks that hold no frame");
            }
            int type = loadBlock(number);
            switch (type) {
                case SECTION -> readSection();
                case INTERFACE -> readInterface();
                case ENHANCED_PACKET -> readPacket(frame, number, input.u32(BODY));
                case OBSOLETE_PACKET -> readPacket(frame, number, input.u16(BODY));
                case SIMPLE_PACKET -> readSimplePacket(frame, number);
                default -> {}
            }
            found = type == ENHANCED_PACKET || type == OBSOLETE_PACKET || type == SIMPLE_PACKET;
            input.skip(blockBytes);
        }
        return found;
    }

    /** Brings the whole of the next block into the window, and returns its type. */
    private int loadBlock(long number) throws IOException {
        require(BODY + TRAILER_BYTES, number);
        int type = input.i32(0);
        if (type == SECTION && !input.orderBy(BODY, BYTE_ORDER_MAGIC)) {
            throw corrupt("starts a section, but lacks pcapng's byte-order mark");
        }
        long length = input.u32(LENGTH);
        if (length < fixedBytes(type) + TRAILER_BYTES || length % 4 != 0) {
            throw corrupt("has the impossible length " + length);
        }
        if (length > Input.MAX_REQUEST_BYTES) {
            throw corrupt("claims " + length + " bytes, and the limit is " + Input.MAX_REQUEST_BYTES);
        }
        blockBytes = (int) length;
        require(blockBytes, number);
        if (input.i32(bodyEnd()) != blockBytes) {
            throw corrupt("ends with another length than it starts with");
        }
        return type;
    }

    private static int fixedBytes(int type) {
        return switch (type) {
            case SECTION -> SECTION_OPTIONS;
            case INTERFACE -> INTERFACE_OPTIONS;
            case ENHANCED_PACKET, OBSOLETE_PACKET -> PACKET_DATA;
            case SIMPLE_PACKET -> SIMPLE_DATA;
            default -> BODY;
        };
    }

    private void readSection() throws IOException {
        if (input.u16(MAJOR) != 1) {
            throw new IOException(
                    "pcapng version %d.%d is not supported, only 1".formatted(input.u16(MAJOR), input.u16(MINOR)));
        }
        interfaces.clear();
    }

    private void readInterface() throws IOException {
        if (interfaces.size() == MAX_INTERFACES) {
            throw corrupt("describes an interface beyond the limit of " + MAX_INTERFACES);
        }
        int resolution = findOption(INTERFACE_OPTIONS, TIME_RESOLUTION, 1);
        int offset = findOption(INTERFACE_OPTIONS, TIME_OFFSET, Long.BYTES);
        int fcs = findOption(INTERFACE_OPTIONS, FCS_LENGTH, 1);
        Clock clock = new Clock(
                resolution == NOT_FOUND ? Clock.MICROSECONDS : input.u8(resolution),
                offset == NOT_FOUND ? 0 : input.i64(offset));
        int fcsLength = fcs == NOT_FOUND ? 0 : input.u8(fcs);
        int fcsBytes = fcsLength < Byte.SIZE ? fcsLength : fcsLength / Byte.SIZE; // writers use both bytes and bits
        interfaces.add(new Interface(input.u16(BODY), input.u32(SNAP_LENGTH), fcsBytes, clock));
    }

    private void readPacket(Frame frame, long number, long interfaceId) throws IOException {
        Interface from = interfaceOf(interfaceId, number);
        int captured = checkCaptured(input.u32(CAPTURED), PACKET_DATA, number);
        int flags = findOption(PACKET_DATA + padded(captured), PACKET_FLAGS, Integer.BYTES);
        int ownFcsBytes = flags == NOT_FOUND ? 0 : input.i32(flags) >> 5 & 0xf;
        int fcsBytes = ownFcsBytes != 0 ? ownFcsBytes : from.fcsBytes;
        frame.timeNanos = from.clock.nanos(input.u32(TIME_HIGH) << 32 | input.u32(TIME_LOW));
        frame.wrap(input, PACKET_DATA, captured, input.u32(ORIGINAL), fcsBytes, LinkType.of(from.linkType));
    }

    private void readSimplePacket(Frame frame, long number) throws IOException {
        Interface from = interfaceOf(0, number);
        long original = input.u32(BODY);
        long kept = from.snapBytes == 0 ? original : Math.min(original, from.snapBytes);
        int captured = checkCaptured(kept, SIMPLE_DATA, number);
        frame.wrap(input, SIMPLE_DATA, captured, original, from.fcsBytes, LinkType.of(from.linkType));
    }

    private Interface interfaceOf(long id, long number) throws IOException {
        if (id >= interfaces.size()) {
            throw new IOException("corrupt: frame %d is from interface %d, which the capture does not describe"
                    .formatted(number, id));
        }
        return interfaces.get((int) id);
    }

    private int checkCaptured(long captured, int dataAt, long number) throws IOException {
        if (captured > bodyEnd() - dataAt) {
            throw new IOException("corrupt: frame %d claims %d bytes, more than its block".formatted(number, captured));
        }
        return Frame.checkLength(captured, number);
    }

    /** Returns the offset of the value of the first option that has this code and length, or {@code NOT_FOUND}. */
    private int findOption(int first, int code, int valueBytes) throws IOException {
        int at = first;
        while (at < bodyEnd() && input.u16(at) != END_OF_OPTIONS) {
            int value = at + Integer.BYTES;
            int length = input.u16(at + 2);
            if (length > bodyEnd() - value) {
                throw corrupt("has an option that runs past its end");
            }
            if (input.u16(at) == code && length == valueBytes) {
                return value;
            }
            at = value + padded(length);
        }
        return NOT_FOUND;
    }

    private int bodyEnd() {
        return blockBytes - TRAILER_BYTES;
    }

    private static int padded(int bytes) {
        return (bytes + 3) & ~3;
    }

    private void require(int bytes, long number) throws IOException {
        if (!input.has(bytes)) {
            throw new IOException(
                    "cut short inside the block at byte %d, in or before frame %d".formatted(input.position(), number));
        }
    }

    private IOException corrupt(String what) {
        return new IOException("corrupt: the block at byte " + input.position() + " " + what);
    }
}
