package io.millrace.engine;

import io.millrace.engine.internal.observe.Tap;
import org.jspecify.annotations.Nullable;

/**
 * Packets that workers set aside for one reader's thread; from {@link Engine#capture}. Up to 1,024 wait here, in 12 MB of
 * heap. No worker waits for the reader: when it falls behind, packets are missed.
 */
public sealed interface Capture extends AutoCloseable permits Tap {
    /** The oldest waiting packet, or null. Those that were waiting can still be had after {@link #close}. */
    @Nullable
    CapturedPacket poll();

    /** How many were selected and found no room. Any thread may ask. */
    long missed();

    /** Any thread may call it, and twice. */
    @Override
    void close();
}
