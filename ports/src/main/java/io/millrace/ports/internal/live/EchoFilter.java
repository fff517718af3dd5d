package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Wire;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Recognises a fail-safe port's own frames by the source MACs that it has recently sent from. The port's two interfaces
 * share a switch, which floods what we send on one back to the other. Any thread may use it.
 */
final class EchoFilter {
    private static final int SLOT_BITS = 12;
    private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;
    private static final long PRESENT = 1L << 48;

    private final AtomicLongArray sources = new AtomicLongArray(1 << SLOT_BITS);

    void sent(long frame) {
        long source = sourceOf(frame);
        int slot = slotOf(source);
        if (sources.getOpaque(slot) != source) { // a needless store would invalidate other workers' caches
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

    /** Clears the table, so that a host which has moved to the switch's side is no longer filtered out. */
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
