package io.millrace.cli.control;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Json;
import io.millrace.engine.Connection;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EndQueueTest {
    private static final String PORT = "büro";
    private static final long EPOCH_OFFSET = 1234;

    private final EndQueue queue = new EndQueue(4096);
    private final List<EndQueue.End> reported = new ArrayList<>();
    private final Engine engine = Engine.builder()
            .maxConnections(256)
            .uplink("wan")
            .port(PORT, decision -> decision.setUserData(Long.MIN_VALUE + 1), Snat.to("203.0.113.1"))
            .port(PortPolicy.named("six").owns(Match.any().dst("fd00::/64")))
            .onConnectionEnd(this::report)
            .build();
    private final Worker worker = engine.newWorker();
    private long now;
    private long leastAllocated = Long.MAX_VALUE;

    @AfterEach
    void close() {
        worker.close();
        engine.close();
    }

    @Test
    void anEndComesOutAsItWentIn() {
        send(PORT, Frame.udp("10.0.0.5:40000", "198.51.100.7:53"));
        send("wan", Frame.udp("198.51.100.7:53", "203.0.113.1:40000").payload(7));
        send("wan", Frame.tcp("[2001:db8::7]:50000", "[fd00::5]:443").flags("S"));
        send(PORT, Frame.tcp("10.0.0.5:80", "198.51.100.7:50000").flags("SA"));
        expireAll();

        assertThat(queue.take(10, EPOCH_OFFSET)).hasSize(3).isEqualTo(reported);
        assertThat(reported).allMatch(end -> end.reason() == EndReason.EXPIRED);
    }

    @Test
    void anEndIsLoggedWithItsIpBytesTcpFlagsAndUserData() throws IOException {
        send(PORT, Frame.tcp("10.0.0.5:40000", "198.51.100.7:80").flags("S"));
        send(
                "wan",
                Frame.tcp("198.51.100.7:80", "203.0.113.1:40000").flags("SA").ack(1));
        expireAll();
        ConnectionRow row = queue.take(1, EPOCH_OFFSET).get(0).row();

        assertThat(Json.line(json -> row.write(json, false)).replace('"', '\''))
                .contains("'client_ip_bytes':40,'server_ip_bytes':40,'client_tcp_flags':2,'server_tcp_flags':18,"
                        + "'user_data':'-9223372036854775807'");
    }

    @Test
    void everyEndIsKeptOrCountedAndRoomComesBack() {
        List<EndQueue.End> taken = new ArrayList<>();
        for (int round = 1; round <= 3; round++) {
            for (int i = 0; i < 100; i++) {
                send(PORT, Frame.udp("10.0.0.5:" + (2000 + i), "198.51.100.7:53"));
            }
            expireAll();
            while (!queue.isEmpty()) {
                taken.addAll(queue.take(7, EPOCH_OFFSET));
            }

            assertThat(taken).hasSizeBetween(14 * round, 16 * round).isSubsetOf(reported);
            assertThat(taken.size() + queue.lost()).isEqualTo(100L * round);
        }
    }

    @Test
    void aWorkerAllocatesNothingToHandAnEndOver() {
        for (int i = 0; i < 10; i++) {
            send(PORT, Frame.udp("10.0.0.5:" + (2000 + i), "198.51.100.7:53"));
        }
        expireAll();

        assertThat(leastAllocated).isZero();
    }

    /** The first ends load classes, which allocates. */
    private void report(Connection connection, EndReason reason) {
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        queue.ended(connection, reason, now);
        leastAllocated = Math.min(leastAllocated, threads.getCurrentThreadAllocatedBytes() - before);
        reported.add(new EndQueue.End(ConnectionRow.of(connection, EPOCH_OFFSET), reason));
    }

    private void send(String port, Frame frame) {
        worker.process(engine.port(port), ByteBuffer.wrap(frame.bytes()), ++now);
    }

    private void expireAll() {
        now += TimeUnit.DAYS.toNanos(1);
        var out = new Burst();
        while (worker.poll(out.clear(), now) > 0) {
            Thread.onSpinWait();
        }
    }
}
