package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Wire;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The source MACs that a fail-safe port has lately sent from. Its two interfaces share a switch, which floods what we
 * send on one back to the other. Any thread.
 */
final class EchoFilter {
    private static final int SLOT_BITS = 12;
    private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;
    private static final long PRESENT = 1L << 48;

    private final AtomicLongArray sources = new AtomicLongArray(1 << SLOT_BITS);

    void sent(long frame) {
        long source = sourceOf(frame);
        int slot = slotOf(source);
        if (sources.getOpaque(slot) != source) { // keeps the line shared
            sources.setOpaque(slot, source);
        }
    }

    boolean isEcho(long frame, int length) {
        if (length < Wire.ETHERNET_BYTES) {
            return false;
        }
        long source = sourceOf(frame);
        return sources.getOpaque(slotOf(source)) == source;
    }

    /** For a host that has moved to the other side. */
    void forget() {
        for (int slot = 0; slot < sources.length(); slot++) {
            sources.setOpaque(slot, 0);
        }
    }

    private static long sourceOf(long frame) {
        return Memory.u48(frame + Wire.ETH_SRC) | PRESENT;
    }

    private static int slotOf(long source) {
        return (int) (source * GOLDEN_RATIO >>> Long.SIZE - SLOT_BITS);
    }
}
