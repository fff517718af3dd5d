package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Engine;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OverlayAllocationTest {
    private static final int CONNECTIONS = 2000;

    private final ByteBuffer buffer = ByteBuffer.allocateDirect(2048);
    private final Burst burst = new Burst().headroom(Border.HEADROOM);
    private final Burst out = new Burst();

    @Test
    void decidingAConnectionAllocatesNothing() {
        byte[][] frames = IntStream.range(0, 2 * CONNECTIONS)
                .mapToObj(n ->
                        Frame.udp("10.0.0.5:" + (10_000 + n), Overlay.SERVER).bytes())
                .toArray(byte[][]::new);
        try (Engine engine = Engine.builder()
                        .maxConnections(frames.length)
                        .uplink("wan")
                        .port(
                                "lan",
                                Mirror.to("wan"),
                                Nat46.builder("2001:db8:64::/96")
                                        .map("10.0.0.5", "2001:db8:46::5")
                                        .build(),
                                Nat64.of("2001:db8:64::/96", "203.0.113.1"),
                                Overlay.vxlan()
                                        .peer("198.51.100.7", "192.0.2.3", "192.0.2.4")
                                        .build(),
                                Overlay.vxlan().clampMss(true).build())
                        .build();
                Worker worker = engine.newWorker()) {
            allocatingPackets(worker, frames, 0);
            // The JIT compiler has this thread load a few classes.
            assertThat(allocatingPackets(worker, frames, CONNECTIONS)).isLessThan(CONNECTIONS / 40);
            assertThat(engine.counters().sent()).isEqualTo(3L * frames.length);
        }
    }

    private int allocatingPackets(Worker worker, byte[][] frames, int from) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        int allocating = 0;
        for (int n = from; n < from + CONNECTIONS; n++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            buffer.put(Border.HEADROOM, frames[n]);
            burst.clear().add(buffer, Border.HEADROOM, frames[n].length);
            worker.process(burst, n);
            worker.poll(out.clear(), n);
            allocating += threads.getCurrentThreadAllocatedBytes() != before ? 1 : 0;
        }
        return allocating;
    }
}
