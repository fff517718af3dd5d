package io.millrace.standby.internal;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * One direction of one session: AES-256-GCM under a key that is derived from both sides' nonces. The sequence number is the
 * IV, so none repeats under a key, and the header is authenticated.
 *
 * <pre>
 *  0       4      5          9           17                 n - 16    n
 *  | MRSY  | 1    | session  | sequence  | message, sealed  | tag     |
 * </pre>
 */
@SuppressWarnings("ByteBufferBackingArray") // every buffer is a whole array, which the cipher takes fastest
public final class Sealer {
    static final byte KIND = 1;

    private static final int SESSION = Channel.PREFIX_BYTES;
    private static final int SEQUENCE = SESSION + Integer.BYTES;
    private static final int HEADER_BYTES = SEQUENCE + Long.BYTES;
    private static final int TAG_BYTES = 16;
    static final int OVERHEAD_BYTES = HEADER_BYTES + TAG_BYTES;

    /**
     * RFC 8446, 5.5 allows one key 2^24.5 records of 16 KB. A key here seals a quarter of that, and the next is derived from
     * the sequence number, so a session can last for years.
     */
    private static final int SEQUENCE_BITS_PER_KEY = 22;

    private static final int WARM_UP_MESSAGES = 15_000;
    private static final int WARM_UP_BYTES = 100;

    private final SharedKey shared;
    private final byte[] context;
    private final int session;
    private final Cipher cipher;
    private SecretKeySpec key;
    private long keyNumber;

    Sealer(SharedKey shared, int format, byte[] senderNonce, byte[] receiverNonce) {
        this.shared = shared;
        context = ByteBuffer.allocate(Short.BYTES + 2 * Hello.NONCE_BYTES)
                .putChar((char) format)
                .put(senderNonce)
                .put(receiverNonce)
                .array();
        session = ByteBuffer.wrap(shared.digest("session", context)).getInt();
        key = derive(keyNumber);
        try {
            cipher = Cipher.getInstance("AES/GCM/NoPadding");
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks AES-GCM", e);
        }
    }

    /**
     * The JDK uses the processor's AES-GCM instructions only from code that it has fully compiled, which takes thousands of
     * calls. A copy of a million connections would be over by then, and would have taken a fifth longer ({@code standby-join}).
     */
    public static void warmUp(SharedKey key) {
        var nonce = new byte[Hello.NONCE_BYTES];
        var sealer = new Sealer(key, 0, nonce, nonce); // no session has format 0
        var message = ByteBuffer.allocate(WARM_UP_BYTES);
        var frame = ByteBuffer.allocate(WARM_UP_BYTES + OVERHEAD_BYTES);
        for (int sequence = 0; sequence < WARM_UP_MESSAGES; sequence++) {
            sealer.open(sealer.seal(sequence, message, frame), message);
        }
    }

    static long sequenceOf(ByteBuffer frame) {
        return frame.getLong(SEQUENCE);
    }

    boolean isSessionOf(ByteBuffer frame) {
        return frame.getInt(SESSION) == session;
    }

    /** Both buffers start at their arrays' first bytes, and end at their limits. */
    ByteBuffer seal(long sequence, ByteBuffer message, ByteBuffer frame) {
        frame.clear().putInt(Channel.MAGIC).put(KIND).putInt(session).putLong(sequence);
        try {
            begin(Cipher.ENCRYPT_MODE, frame);
            int bytes = cipher.doFinal(message.array(), 0, message.limit(), frame.array(), HEADER_BYTES);
            return frame.position(0).limit(HEADER_BYTES + bytes);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The reverse of {@link #seal}. False if the frame is not as it was sealed. */
    boolean open(ByteBuffer frame, ByteBuffer message) {
        try {
            begin(Cipher.DECRYPT_MODE, frame);
            int bytes = cipher.doFinal(frame.array(), HEADER_BYTES, frame.limit() - HEADER_BYTES, message.array());
            message.clear().limit(bytes);
            return true;
        } catch (AEADBadTagException forged) {
            return false;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private void begin(int mode, ByteBuffer frame) throws GeneralSecurityException {
        long number = sequenceOf(frame) >>> SEQUENCE_BITS_PER_KEY;
        if (number != keyNumber) {
            key = derive(number);
            keyNumber = number;
        }
        cipher.init(
                mode, key, new GCMParameterSpec(Byte.SIZE * TAG_BYTES, frame.array(), SESSION, HEADER_BYTES - SESSION));
        cipher.updateAAD(frame.array(), 0, HEADER_BYTES);
    }

    private SecretKeySpec derive(long number) {
        byte[] suffix = ByteBuffer.allocate(Long.BYTES).putLong(number).array();
        return new SecretKeySpec(shared.digest("key", context, suffix), "AES");
    }
}
