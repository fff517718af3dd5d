package io.millrace.ports;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.internal.SimulatedPort;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/** A link in memory. As on a real one, nothing leaves before a flush, and a release spoils what was received. */
public final class MemoryPort implements SimulatedPort {
    private static final int SLOT_BYTES = 4096;

    public final BlockingQueue<byte[]> sent = new LinkedBlockingQueue<>();
    volatile int mtu = 1500;
    volatile boolean up = true;
    volatile boolean fallenBack;
    /** Off, it only counts what is sent, and allocates nothing. */
    boolean recording = true;

    private final Link link;
    private final long mac;
    private final List<Queue> queues;

    public MemoryPort(Link link, long mac, int queues) {
        this.link = link;
        this.mac = mac;
        this.queues = Stream.generate(Queue::new).limit(queues).toList();
    }

    void arrive(byte[] frame) {
        queue(0).waiting.add(frame);
    }

    /** What has left since the last call. */
    List<byte[]> drain() {
        List<byte[]> frames = new ArrayList<>();
        sent.drainTo(frames);
        return frames;
    }

    final class Queue implements SimulatedPort.Queue {
        final BlockingQueue<byte[]> waiting = new ArrayBlockingQueue<>(1024);
        volatile RuntimeException failure;
        volatile long sends;
        volatile long refusals;

        private final ByteBuffer memory = ByteBuffer.allocateDirect(Burst.MAX_CAPACITY * SLOT_BYTES);
        private final List<byte[]> unflushed = new ArrayList<>();
        private final byte[] rubbish = new byte[128];
        private int lent;

        @Override
        public int receive(Burst burst) {
            if (failure != null) {
                throw failure;
            }
            int before = lent;
            burst.link(link).headroom(HEADROOM);
            while (lent < Burst.MAX_CAPACITY && !burst.isFull() && !waiting.isEmpty()) {
                byte[] frame = waiting.remove();
                int start = lent++ * SLOT_BYTES + HEADROOM;
                burst.add(memory.put(start, frame), start, frame.length);
            }
            return lent - before;
        }

        @Override
        public void release() {
            while (lent > 0) {
                memory.put(--lent * SLOT_BYTES + HEADROOM, rubbish);
            }
        }

        @Override
        @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
        public boolean send(Burst burst, int index) {
            if (burst.linkOf(index) != link) {
                refusals++;
                return false;
            }
            sends++;
            return !recording || unflushed.add(burst.toArray(index));
        }

        @Override
        public void flush() {
            if (!unflushed.isEmpty()) {
                sent.addAll(unflushed);
                unflushed.clear();
            }
        }
    }

    @Override
    public Link link() {
        return link;
    }

    @Override
    public long mac() {
        return mac;
    }

    @Override
    public int mtu() {
        return mtu;
    }

    @Override
    public boolean isUp() {
        return up;
    }

    @Override
    public boolean isFallenBack() {
        return fallenBack;
    }

    @Override
    public int queueCount() {
        return queues.size();
    }

    @Override
    public Queue queue(int index) {
        return queues.get(index);
    }

    @Override
    public Map<PortCounter, Long> counters() {
        return Map.of(
                PortCounter.TX_PACKETS,
                queues.stream().mapToLong(queue -> queue.sends).sum(),
                PortCounter.TX_REFUSED,
                queues.stream().mapToLong(queue -> queue.refusals).sum(),
                PortCounter.TX_FULL,
                0L);
    }

    @Override
    public void close() {}
}
