package io.millrace.ports;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.zip.GZIPOutputStream;

/** Spells out a capture field by field, sound or not. */
final class CaptureBytes {
    static final int MICRO = 0xa1b2c3d4;
    static final int NANO = 0xa1b23c4d;

    private final ByteBuffer bytes;

    CaptureBytes(ByteOrder order) {
        bytes = ByteBuffer.allocate(1 << 18).order(order);
    }

    static CaptureBytes pcap(int linkField) {
        return pcap(ByteOrder.LITTLE_ENDIAN, NANO, linkField);
    }

    static CaptureBytes pcap(ByteOrder order, int magic, int linkField) {
        return new CaptureBytes(order).ints(magic).shorts(2, 4).ints(0, 0, 65_535, linkField);
    }

    static CaptureBytes pcapng() {
        return new CaptureBytes(ByteOrder.LITTLE_ENDIAN).section(ByteOrder.LITTLE_ENDIAN);
    }

    static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits.replace(" ", ""));
    }

    static byte[] gzip(byte[] plain) throws IOException {
        var packed = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(packed)) {
            out.write(plain);
        }
        return packed.toByteArray();
    }

    CaptureBytes frame(String digits) {
        return frame(hex(digits));
    }

    CaptureBytes frame(byte[] frame) {
        return ints(1, 0, frame.length, frame.length).put(frame);
    }

    CaptureBytes section(ByteOrder order) {
        bytes.order(order);
        return block(0x0a0d0d0a, body().ints(0x1a2b3c4d).shorts(1, 0).ints(-1, -1));
    }

    /** Options are hex, in the section's byte order. */
    CaptureBytes describe(int linkType, int snapLength, String options) {
        return block(1, body().shorts(linkType, 0).ints(snapLength).put(hex(options)));
    }

    CaptureBytes enhanced(int from, long time, String frame, String options) {
        int length = hex(frame).length;
        return block(
                6,
                body().ints(from, (int) (time >> 32), (int) time, length, length)
                        .put(hex(frame))
                        .pad()
                        .put(hex(options)));
    }

    CaptureBytes block(int type, CaptureBytes body) {
        byte[] content = body.pad().toArray();
        return ints(type, content.length + 12).put(content).ints(content.length + 12);
    }

    CaptureBytes body() {
        return new CaptureBytes(bytes.order());
    }

    CaptureBytes ints(int... values) {
        for (int value : values) {
            bytes.putInt(value);
        }
        return this;
    }

    CaptureBytes shorts(int... values) {
        for (int value : values) {
            bytes.putShort((short) value);
        }
        return this;
    }

    CaptureBytes put(byte[] more) {
        bytes.put(more);
        return this;
    }

    byte[] toArray() {
        byte[] copy = new byte[bytes.position()];
        bytes.get(0, copy);
        return copy;
    }

    private CaptureBytes pad() {
        return put(new byte[-bytes.position() & 3]);
    }
}
