package io.millrace.fuzz;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import java.util.ArrayList;
import java.util.List;

/** An engine between "lan" and "wan": one end of a tunnel, or of a translation. */
final class TunnelEnd implements AutoCloseable {
    private static final int HEADROOM = 512;

    /** Each packet's verdict and port or reason, in order. */
    final List<String> log = new ArrayList<>();

    private final Engine engine;
    private final Worker worker;
    private long now;

    TunnelEnd(KeyProfile profile, boolean fastPath, Layer... layers) {
        engine = Engine.builder()
                .maxConnections(128)
                .maxWorkers(1)
                .exceptionQueueBytes(1 << 14)
                .keyProfile(profile)
                .fastPath(fastPath)
                .seed(1)
                .uplink("wan")
                .port("lan", layers)
                .build();
        worker = engine.newWorker();
    }

    /** All that leaves, by either port, because of these frames. */
    List<byte[]> take(String port, List<byte[]> frames) {
        List<byte[]> sent = new ArrayList<>();
        for (byte[] frame : frames) {
            Burst burst = new Burst().from(engine.port(port)).headroom(HEADROOM);
            byte[] room = new byte[HEADROOM + frame.length];
            System.arraycopy(frame, 0, room, HEADROOM, frame.length);
            burst.add(room, HEADROOM, frame.length);
            now += 1_000_000;
            worker.process(burst, now);
            do {
                collect(burst, sent);
            } while (worker.poll(burst.clear(), now) > 0);
        }
        return sent;
    }

    long errors() {
        return engine.counters().errors();
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }

    private void collect(Burst burst, List<byte[]> sent) {
        for (int i = 0; i < burst.size(); i++) {
            Verdict verdict = burst.verdict(i);
            if (verdict == Verdict.FORWARD) {
                sent.add(burst.toArray(i));
                log.add(engine.port(burst.egress(i)).name());
            } else {
                log.add(verdict == Verdict.DROP ? burst.dropReason(i).label() : verdict.name());
            }
        }
    }
}
