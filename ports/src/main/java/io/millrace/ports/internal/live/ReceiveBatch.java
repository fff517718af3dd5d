package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortQueue;
import org.jspecify.annotations.Nullable;

/** Adds a {@link Receiver}'s packets to the burst of the current receive call, and counts them. */
final class ReceiveBatch {
    private final Counts counts;
    private final Link link;
    /** The owner of the packets' memory. A burst keeps it reachable, so that the packets' addresses stay mapped. */
    private final Object memory;

    @SuppressWarnings("NullAway.Init") // set before every use
    private Frames frames;

    private @Nullable EchoFilter echoes;
    private int origin;
    private int packets;
    private long bytes;

    ReceiveBatch(Counts counts, Link link, Object memory) {
        this.counts = counts;
        this.link = link;
        this.memory = memory;
    }

    void begin(Frames burst, @Nullable EchoFilter unwanted) {
        if (frames != burst || echoes != unwanted) { // skipping an unchanged store avoids the GC write barrier
            frames = burst;
            echoes = unwanted;
        }
        origin = Descriptor.origin(burst.origin & Descriptor.MAX_PORT, link, PortQueue.HEADROOM);
        packets = 0;
        bytes = 0;
    }

    int room() {
        return frames.capacity - frames.size;
    }

    boolean hasAdded() {
        return packets > 0;
    }

    /** The packet has {@link PortQueue#HEADROOM} before it. */
    void add(long packet, int length) {
        if (echoes != null && echoes.isEcho(packet, length)) {
            counts.add(PortCounter.RX_ECHOES, 1);
            return;
        }
        frames.keepAlive(frames.addNative(packet, 0, length, origin), memory);
        packets++;
        bytes += length;
    }

    /** Returns how many were added. */
    int end() {
        if (packets > 0) {
            counts.add(PortCounter.RX_PACKETS, packets);
            counts.add(PortCounter.RX_BYTES, bytes);
        }
        return packets;
    }
}
