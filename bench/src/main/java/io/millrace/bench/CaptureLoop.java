package io.millrace.bench;

import io.millrace.engine.Engine;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A real capture, over and over, through an engine with no policy and full keys. Each round is a day later than the last,
 * so every connection expires and is opened again.
 */
final class CaptureLoop implements Workload {
    private static final long DAY_NANOS = 86_400_000_000_000L;

    private final Engine engine = Engine.builder().port("tap").build();
    private final Worker worker = engine.newWorker();
    private final Burst burst = new Burst(BURST);
    private final ByteBuffer frames;
    private final int[] offsets;
    private int next;
    private long now;

    CaptureLoop(Path capture) {
        List<byte[]> all = read(capture);
        frames = ByteBuffer.allocateDirect(
                all.stream().mapToInt(frame -> frame.length).sum());
        offsets = new int[all.size() + 1];
        for (int i = 0; i < all.size(); i++) {
            offsets[i + 1] = frames.put(all.get(i)).position();
        }
    }

    private static List<byte[]> read(Path capture) {
        List<byte[]> all = new ArrayList<>();
        Burst one = new Burst(1);
        try (CaptureReader reader = CaptureReader.open(capture)) {
            while (reader.next()) {
                all.add(one.toArray(reader.addTo(one.clear())));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return all;
    }

    @Override
    public void burst() {
        burst.clear();
        for (int i = 0; i < BURST; i++, next++) {
            if (next == offsets.length - 1) {
                next = 0;
                now += DAY_NANOS;
            }
            burst.setTime(burst.add(frames, offsets[next], offsets[next + 1] - offsets[next]), now);
        }
        worker.process(burst, burst.timeNanos(0));
        engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
    }

    @Override
    public void verify() {
        Workload.require(engine.counters().dropped() == 0, "packets were dropped");
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }
}
