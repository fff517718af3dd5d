package io.millrace.standby.internal;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What each side sends until it has a session. A hello that echoes our own fresh nonce cannot be a recording. Its layout is
 * the same in every format, so that any two releases can tell each other which formats they speak.
 *
 * <pre>
 *  0       4      5               7               9       25     41             73
 *  | MRSY  | 0    | oldest format | newest format | nonce | echo | HMAC-SHA-256 |
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // it is never compared or changed
record Hello(int oldestFormat, int newestFormat, byte[] nonce, byte[] echo) {
    static final byte KIND = 0;
    static final int NONCE_BYTES = 16;
    static final int BYTES = Channel.PREFIX_BYTES + 2 * Short.BYTES + 2 * NONCE_BYTES + SharedKey.DIGEST_BYTES;

    private static final int SIGNED_BYTES = BYTES - SharedKey.DIGEST_BYTES;

    ByteBuffer sign(SharedKey key) {
        ByteBuffer frame = ByteBuffer.allocate(BYTES).putInt(Channel.MAGIC).put(KIND);
        frame.putChar((char) oldestFormat).putChar((char) newestFormat);
        frame.put(nonce).put(echo);
        return frame.put(key.digest("hello", Arrays.copyOf(frame.array(), SIGNED_BYTES)))
                .flip();
    }

    /** For a frame of at least {@link #BYTES}. Null unless the key signed it. */
    static @Nullable Hello verify(ByteBuffer frame, SharedKey key) {
        byte[] signed = take(frame, SIGNED_BYTES);
        if (!MessageDigest.isEqual(key.digest("hello", signed), take(frame, frame.remaining()))) {
            return null;
        }
        ByteBuffer fields = ByteBuffer.wrap(signed).position(Channel.PREFIX_BYTES);
        return new Hello(fields.getChar(), fields.getChar(), take(fields, NONCE_BYTES), take(fields, NONCE_BYTES));
    }

    private static byte[] take(ByteBuffer from, int length) {
        var bytes = new byte[length];
        from.get(bytes);
        return bytes;
    }
}
