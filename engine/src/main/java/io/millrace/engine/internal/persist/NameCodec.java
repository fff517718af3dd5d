package io.millrace.engine.internal.persist;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Encodes a port's name as a length and UTF-8. The last name is cached, so consecutive records of one port allocate
 * nothing.
 */
final class NameCodec {
    /** A record has up to three names. This limit leaves room for its other fields. */
    private static final int MAX_BYTES = 16_384;

    private String name = "";
    private byte[] bytes = {};

    void write(String port, ByteBuffer out) {
        if (!port.equals(name)) {
            name = port;
            bytes = port.getBytes(UTF_8);
        }
        if (bytes.length > MAX_BYTES) {
            throw new IllegalArgumentException("a port's name is longer than " + MAX_BYTES + " bytes");
        }
        out.putShort((short) bytes.length).put(bytes);
    }

    /** The buffer must be backed by an array. */
    String read(ByteBuffer in) {
        int length = Fields.u16(in);
        int start = in.arrayOffset() + in.position();
        in.position(in.position() + length);
        if (!Arrays.equals(in.array(), start, start + length, bytes, 0, bytes.length)) {
            bytes = Arrays.copyOfRange(in.array(), start, start + length);
            name = new String(bytes, UTF_8);
        }
        return name;
    }
}
