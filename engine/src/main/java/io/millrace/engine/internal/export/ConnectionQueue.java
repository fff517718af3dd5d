package io.millrace.engine.internal.export;

import io.millrace.engine.Connection;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.BitUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.ManyToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;

/**
 * Carries events from the workers to the one thread that exports them. An event is a kind, which is its message's type,
 * a time, and a {@link ConnectionCopy}. A worker allocates nothing, takes no lock and never waits: an event that does
 * not fit is counted instead.
 *
 * @param <K> the kinds of event
 */
public final class ConnectionQueue<K extends Enum<K>> {
    /** About 130,000 events. */
    public static final int DEFAULT_BYTES = 32 << 20;

    private static final int TIME = 0;
    private static final int CONNECTION = TIME + Long.BYTES;

    /** The copy is valid only during the call. */
    public interface Handler<K> {
        void accept(K kind, long timeNanos, ConnectionCopy connection);
    }

    private final List<K> kinds;
    private final ManyToOneRingBuffer ring;
    private final ConnectionCopy view = new ConnectionCopy();
    private final AtomicLong lost = new AtomicLong();

    /** {@code bytes} is a power of two. */
    public ConnectionQueue(Class<K> kinds, int bytes) {
        this.kinds = List.of(kinds.getEnumConstants());
        int alignment = BitUtil.CACHE_LINE_LENGTH;
        int length = bytes + RingBufferDescriptor.TRAILER_LENGTH;
        ring = new ManyToOneRingBuffer(
                new UnsafeBuffer(ByteBuffer.allocateDirect(length + alignment).alignedSlice(alignment), 0, length));
    }

    /** Any thread may call it. */
    @SuppressWarnings("EnumOrdinal") // the event never leaves this process
    public void offer(K kind, long timeNanos, Connection connection) {
        int length = CONNECTION + ConnectionCopy.lengthOf(connection);
        int at = length > ring.maxMsgLength() ? -1 : ring.tryClaim(kind.ordinal() + 1, length);
        if (at < 0) {
            lost.incrementAndGet();
            return;
        }
        ring.buffer().putLong(at + TIME, timeNanos);
        ConnectionCopy.write(connection, ring.buffer(), at + CONNECTION);
        ring.commit(at);
    }

    /** How many events did not fit, ever. */
    public long lost() {
        return lost.get();
    }

    /** Marks the end of what has been offered so far, so that a reader can stop there though workers offer more. */
    public long mark() {
        return ring.producerPosition();
    }

    public boolean hasEventsBefore(long mark) {
        return ring.consumerPosition() < mark;
    }

    /**
     * Takes up to {@code limit} events, oldest first. It may take none though there are some, when the ring wraps or a
     * worker has not yet committed its event.
     */
    public void take(int limit, Handler<K> handler) {
        ring.read(
                (type, buffer, at, length) -> handler.accept(
                        kinds.get(type - 1),
                        buffer.getLong(at + TIME),
                        view.wrap(buffer, at + CONNECTION, length - CONNECTION)),
                limit);
    }
}
