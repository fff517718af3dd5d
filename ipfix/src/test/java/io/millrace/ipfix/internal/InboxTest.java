package io.millrace.ipfix.internal;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Engine;
import io.millrace.parser.Burst;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class InboxTest {
    /** The first connections load classes and compile their program, which allocates. */
    @Test
    void aWorkerAllocatesNothingToReportAnOpeningAndAnEnd() {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        var inbox = new Inbox(1 << 16);
        Engine.Builder builder =
                Engine.builder().maxConnections(64).uplink("wan").addListener(inbox);
        byte[] request = Frame.udp("10.0.0.5:40000", "198.51.100.7:53").bytes();
        ByteBuffer packet = ByteBuffer.allocateDirect(request.length);
        var out = new Burst();
        long least = Long.MAX_VALUE;
        try (var engine = builder.port("lan", Snat.to("203.0.113.1")).build();
                var worker = engine.newWorker()) {
            var lan = engine.port("lan");
            for (int day = 0; day < 20; day++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                worker.process(lan, packet.clear().put(0, request), TimeUnit.DAYS.toNanos(day));
                worker.poll(out.clear(), TimeUnit.DAYS.toNanos(day + 1));
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
        }
        int[] events = {0};
        inbox.connections.take(100, (event, time, connection) -> events[0]++);

        assertThat(events[0]).isEqualTo(40);
        assertThat(least).isZero();
    }
}
