package io.millrace.hash;

import java.util.Objects;
import java.util.random.RandomGenerator;
import org.agrona.DirectBuffer;

/**
 * The Toeplitz hash of receive-side scaling, as network cards compute it. Immutable, and safe for any number of threads.
 *
 * <p>The hash is linear, so whoever knows the key can construct collisions: give each table a {@link #random} one.
 */
public final class Toeplitz {
    private static final int STANDARD_KEY_BYTES = 40;
    private static final int MAX_INPUT_BYTES = 1024;

    /** The hash is the XOR of each input byte's own, so those are computed once: 256 for each position. */
    private final int[] shares;

    private final int maxInputBytes;

    private Toeplitz(byte[] key) {
        maxInputBytes = key.length - Integer.BYTES;
        shares = new int[maxInputBytes << 8];
        for (int position = 0; position < maxInputBytes; position++) {
            long window = 0;
            for (int i = 0; i <= Integer.BYTES; i++) {
                window = window << 8 | (key[position + i] & 0xff);
            }
            for (int value = 1; value < 256; value++) {
                int ofLowestBit = (int) (window >>> (1 + Integer.numberOfTrailingZeros(value)));
                shares[position << 8 | value] = ofLowestBit ^ shares[position << 8 | (value & (value - 1))];
            }
        }
    }

    /** A key of n bytes hashes inputs of up to n - 4. */
    public static Toeplitz withKey(byte[] key) {
        requireInputBytes(key.length - Integer.BYTES);
        return new Toeplitz(key);
    }

    /** A fresh key that covers inputs of the given size. */
    public static Toeplitz random(int maxInputBytes, RandomGenerator random) {
        byte[] key = new byte[requireInputBytes(maxInputBytes) + Integer.BYTES];
        random.nextBytes(key);
        return new Toeplitz(key);
    }

    /**
     * The key under which both directions of a flow hash alike. It has only 65,536 outputs: use it to choose a worker,
     * never a place in a table.
     */
    public static Toeplitz symmetric() {
        byte[] key = new byte[STANDARD_KEY_BYTES];
        for (int i = 0; i < key.length; i++) {
            key[i] = (byte) (i % 2 == 0 ? 0x6d : 0x5a);
        }
        return new Toeplitz(key);
    }

    /**
     * For RSS the input is source address, destination address, source port and destination port, in network order.
     *
     * @throws IndexOutOfBoundsException if the range leaves the buffer
     * @throws IllegalArgumentException if the input is longer than the key covers
     */
    public int hash(DirectBuffer input, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, input.capacity());
        if (length > maxInputBytes) {
            throw new IllegalArgumentException(
                    "the input has %d bytes but the key covers %d; use a longer key".formatted(length, maxInputBytes));
        }
        int hash = 0;
        for (int i = 0; i < length; i++) {
            hash ^= shares[i << 8 | (input.getByte(offset + i) & 0xff)];
        }
        return hash;
    }

    private static int requireInputBytes(int bytes) {
        if (bytes < 1 || bytes > MAX_INPUT_BYTES) {
            throw new IllegalArgumentException("a key must cover 1 to %d bytes of input (it is 4 longer), not %d"
                    .formatted(MAX_INPUT_BYTES, bytes));
        }
        return bytes;
    }
}
