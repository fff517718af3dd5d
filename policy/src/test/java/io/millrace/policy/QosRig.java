package io.millrace.policy;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.vm.internal.Routines;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A port with layers, an uplink and a clock. At {@link #RATE}, a {@link #packet} takes 50 ms. */
final class QosRig implements AutoCloseable {
    static {
        Routines.compileEagerly(true);
    }

    static final long MS = 1_000_000;
    static final long RATE = 80_000;
    static final String HOST = "10.0.0.1:4000";
    static final String SERVER = "198.51.100.1:53";
    /** Where the last two bytes of an untagged frame's IPv4 source are. */
    static final int SOURCE_HOST = 28;

    record Left(long millis, Dissection packet) {}

    final Engine engine;
    Worker worker;
    long now;
    /** The last packet that was forwarded at once. */
    Dissection forwarded;

    private final Burst burst = new Burst();

    QosRig(Layer... layers) {
        this(Engine.builder().port("lan", layers));
    }

    QosRig(Engine.Builder ports) {
        engine = ports.uplink("wan").maxConnections(2048).maxWorkers(2).seed(1).build();
        worker = engine.newWorker();
    }

    /** 500 bytes of IP. */
    static Frame packet(String source, String destination) {
        return Frame.udp(source, destination).payload(source.startsWith("[") ? 452 : 472);
    }

    /** Sends a frame several times, and returns for each a letter: Forwarded, Held or Dropped. */
    String send(String port, Frame frame, int times) {
        byte[] bytes = frame.bytes();
        burst.clear().from(engine.port(port)).headroom(64);
        for (int i = 0; i < times; i++) {
            byte[] padded = new byte[64 + bytes.length];
            System.arraycopy(bytes, 0, padded, 64, bytes.length);
            burst.add(padded, 64, bytes.length);
        }
        worker.process(burst, now);
        StringBuilder verdicts = new StringBuilder();
        for (int i = 0; i < times; i++) {
            verdicts.append(burst.verdict(i).name().charAt(0));
            forwarded = burst.verdict(i) == Verdict.FORWARD ? Dissection.of(burst.toArray(i)) : forwarded;
        }
        return verdicts.toString();
    }

    String out(int times) {
        return send("lan", packet(HOST, SERVER), times);
    }

    String in(int times) {
        return send("wan", packet(SERVER, HOST), times);
    }

    void replace(Layer... layers) {
        engine.port("lan").replace(layers);
    }

    /** Polls each worker at its deadlines until none holds a packet. */
    List<Left> drain(Worker... others) {
        List<Worker> workers = new ArrayList<>(List.of(others));
        workers.add(worker);
        List<Left> left = new ArrayList<>();
        while (workers.stream().anyMatch(each -> each.heldPackets() > 0)) {
            now = Math.max(
                    now, workers.stream().mapToLong(Worker::nextDeadline).min().orElseThrow());
            for (Worker each : workers) {
                each.poll(burst.clear(), now);
                for (int i = 0; i < burst.size(); i++) {
                    left.add(new Left(burst.timeNanos(i) / MS, Dissection.of(burst.toArray(i))));
                }
            }
        }
        return left;
    }

    /**
     * The least that a round of 100 new connections allocates, each from a new source and with four packets. Early rounds
     * pay for loading classes, and for constants that the compiler has the thread resolve.
     */
    long bytesAllocatedByNewConnections() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        byte[] bytes = packet(HOST, SERVER).bytes();
        ByteBuffer frame = ByteBuffer.allocateDirect(bytes.length);
        long least = Long.MAX_VALUE;
        for (int round = 0; round < 19 && least > 0; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 400; i++) {
                frame.put(0, bytes).putShort(SOURCE_HOST, (short) (100 * round + i / 4));
                burst.clear().from(engine.port(0)).headroom(0).add(frame, 0, bytes.length);
                worker.process(burst, now);
            }
            while (worker.heldPackets() > 0) {
                now += 10 * MS;
                worker.poll(burst.clear(), now);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }

    @Override
    public void close() {
        engine.close();
    }
}
