package io.millrace.ports.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.millrace.parser.Link;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * The pcapng blocks of a trace (draft-ietf-opsawg-pcapng, sections 4.1 to 4.3), little-endian. Names are users' text, and
 * other tools print options as they are, so control characters are escaped, except for the line feeds of a comment.
 */
public final class PcapngBlocks {
    public static final int INBOUND = 1;
    public static final int OUTBOUND = 2;

    private static final int SECTION = 0x0a0d0d0a;
    private static final int INTERFACE = 1;
    private static final int ENHANCED_PACKET = 6;
    private static final int BYTE_ORDER_MAGIC = 0x1a2b3c4d;

    private static final int COMMENT = 1;
    private static final int SECTION_APPLICATION = 4;
    private static final int INTERFACE_NAME = 2;
    private static final int INTERFACE_RESOLUTION = 9;
    private static final int PACKET_FLAGS = 2;

    private static final byte NANOSECONDS = 9;
    private static final int MAX_OPTION_BYTES = 0xfffc;
    /** More than any block needs beside its packet and its text. */
    private static final int FRAMING_BYTES = 64;

    private PcapngBlocks() {}

    public static byte[] section() {
        ByteBuffer block = begin(SECTION, 0).putInt(BYTE_ORDER_MAGIC);
        block.putShort((short) 1).putShort((short) 0).putLong(-1); // version 1.0, of unknown length
        return end(option(block, SECTION_APPLICATION, text("Millrace")));
    }

    public static byte[] port(String name, Link link) {
        byte[] text = text(Messages.printable(name));
        int type = link == Link.ETHERNET ? LinkType.ETHERNET_NUMBER : LinkType.RAW_IP_NUMBER;
        ByteBuffer block = begin(INTERFACE, text.length).putInt(type).putInt(Pcap.SNAP_BYTES);
        option(block, INTERFACE_NAME, text);
        return end(option(block, INTERFACE_RESOLUTION, new byte[] {NANOSECONDS}));
    }

    public static byte[] packet(int port, int direction, long timeNanos, byte[] bytes, int wireLength, String comment) {
        byte[] text = text(
                Arrays.stream(comment.split("\n", -1)).map(Messages::printable).collect(joining("\n")));
        int length = Math.min(bytes.length, Pcap.SNAP_BYTES);
        ByteBuffer block = begin(ENHANCED_PACKET, length + text.length).putInt(port);
        block.putInt((int) (timeNanos >>> 32)).putInt((int) timeNanos);
        pad(block.putInt(length).putInt(Math.max(wireLength, bytes.length)).put(bytes, 0, length));
        option(block, PACKET_FLAGS, new byte[] {(byte) direction, 0, 0, 0});
        return end(option(block, COMMENT, text));
    }

    /** Encodes an option's text as UTF-8. Text that is too long is truncated at a character boundary. */
    private static byte[] text(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        int length = Math.min(bytes.length, MAX_OPTION_BYTES);
        while (length < bytes.length && (bytes[length] & 0xc0) == 0x80) {
            length--;
        }
        return Arrays.copyOf(bytes, length);
    }

    private static ByteBuffer begin(int type, int contentBytes) {
        return ByteBuffer.allocate(FRAMING_BYTES + contentBytes)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(type)
                .putInt(0);
    }

    private static ByteBuffer option(ByteBuffer block, int code, byte[] value) {
        return pad(block.putShort((short) code).putShort((short) value.length).put(value));
    }

    private static ByteBuffer pad(ByteBuffer block) {
        return block.position(block.position() + 3 & ~3);
    }

    @SuppressWarnings("ByteBufferBackingArray") // begin() allocated it
    private static byte[] end(ByteBuffer block) {
        int length = block.putInt(0).position() + Integer.BYTES; // after the end of the options
        return Arrays.copyOf(block.putInt(length).putInt(Integer.BYTES, length).array(), length);
    }
}
