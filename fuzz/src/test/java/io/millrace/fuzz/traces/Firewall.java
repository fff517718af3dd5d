package io.millrace.fuzz.traces;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import io.millrace.policy.Acl;
import io.millrace.tcp.TcpState;
import java.nio.ByteBuffer;

/** An engine that lets connections out, and drops every segment outside their windows. */
final class Firewall implements AutoCloseable {
    private static final int ETHERNET_BYTES = 14;

    private final Engine.Builder builder;
    private final Burst burst = new Burst(1);
    private final ByteBuffer frame = ByteBuffer.allocateDirect(2048);
    private Engine engine;
    private Worker worker;

    Firewall(KeyProfile profile) {
        builder = Engine.builder()
                .uplink("wan")
                .port(policy())
                .keyProfile(profile)
                .maxConnections(4)
                .maxWorkers(2)
                .exceptionQueueBytes(1 << 14)
                .seed(1);
        start();
    }

    /** The payload is made up, so that the frame is whole and may take the fast path. */
    boolean forwards(Segment segment) {
        frame.putChar(12, (char) (segment.isIpv6() ? 0x86dd : 0x0800)).put(ETHERNET_BYTES, segment.headers());
        burst.clear()
                .from(engine.port(segment.isFromClient() ? "lan" : "wan"))
                .add(frame, 0, ETHERNET_BYTES + segment.wireLength());
        worker.process(burst, 0);
        return burst.verdict(0) == Verdict.FORWARD;
    }

    TcpState state() {
        return worker.next(new ConnectionCursor()).tcpState();
    }

    void reload() {
        engine.port("lan").replace(policy());
    }

    void grow() {
        engine.grow(engine.maxConnections() + 1);
    }

    void restart() {
        var saved = new SavedConnection();
        try (var access = StateAccess.of(engine)) {
            assertThat(access.next(new ConnectionCursor(), saved)).isNotZero();
        }
        engine.close();
        start();
        try (var access = StateAccess.of(engine)) {
            assertThat(access.restore(saved, 0).name()).isNotZero();
        }
    }

    @Override
    public void close() {
        engine.close();
    }

    private void start() {
        engine = builder.build();
        worker = engine.newWorker();
    }

    private static PortPolicy policy() {
        return PortPolicy.named("lan").layers(Acl.denyIn()).strictTcp(true);
    }
}
