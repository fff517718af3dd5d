package io.millrace.standby.internal;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Carries frames to the peer and back, in order. Nothing that it delivers is trusted. No call waits for the peer. */
public interface Transport {
    /** Sends the bytes from position to limit, and leaves the buffer as it is. False if there is no room now. */
    boolean offer(ByteBuffer frame);

    /** Moves frames both ways, and returns the work done. A frame's buffer is backed by an array, and is reused. */
    int poll(Consumer<ByteBuffer> frames);

    /** Drops what has not been delivered, and connects anew. */
    void reconnect();
}
