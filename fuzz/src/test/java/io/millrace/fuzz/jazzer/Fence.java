package io.millrace.fuzz.jazzer;

import io.millrace.hash.internal.Scratch;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * One packet in native memory, with forbidden ground on both sides.
 *
 * <p>Under Jazzer, {@link FenceHooks} reports every raw access, so a stray one is caught exactly. Without it, a write shows
 * in the guard bytes, and a read as a result that depends on them.
 */
@SuppressWarnings("StaticAssignmentOfThrowable") // its stack shows the stray access
public final class Fence {
    static final int MAX_PACKET_BYTES = 1 << 13;

    /** As far as a 16-bit length can lead. */
    private static final int MARGIN = 1 << 17;
    /** Guard bytes cover only the near ground, since they are written for each packet. */
    private static final int GUARD_BYTES = 256;

    private static final int BYTES = 2 * MARGIN + MAX_PACKET_BYTES;
    private static final Scratch MEMORY = new Scratch(BYTES);
    private static final byte[] GUARD = new byte[GUARD_BYTES];

    private static int first;
    private static int end;
    private static AssertionError trespass;

    private Fence() {}

    /** Replaces the packet, and returns its address. The headroom holds the guard's value too. */
    static long place(byte[] packet, int headroom, int guard) {
        first = MARGIN - headroom;
        end = MARGIN + packet.length;
        trespass = null;
        Arrays.fill(GUARD, (byte) guard);
        MEMORY.buffer()
                .put(first - GUARD_BYTES, GUARD)
                .put(first, GUARD, 0, headroom)
                .put(MARGIN, packet)
                .put(end, GUARD);
        return MEMORY.address + MARGIN;
    }

    /** Throws nothing, since the engine would catch it. */
    public static void touch(long address, long bytes) {
        long at = address - MEMORY.address;
        if (bytes != 0 && at >= 0 && at < BYTES && (at < first || bytes < 0 || at + bytes > end) && trespass == null) {
            trespass = new AssertionError("an access of %d bytes at %d, in a packet of %d with %d of headroom"
                    .formatted(bytes, at - MARGIN, end - MARGIN, MARGIN - first));
        }
    }

    static void requireIntact() {
        if (trespass != null) {
            throw trespass;
        }
        ByteBuffer guard = ByteBuffer.wrap(GUARD);
        Checks.same(guard, MEMORY.buffer().slice(first - GUARD_BYTES, GUARD_BYTES), "the guard before the packet");
        Checks.same(guard, MEMORY.buffer().slice(end, GUARD_BYTES), "the guard after the packet");
    }
}
