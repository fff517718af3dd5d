package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Finding and ending one connection, and what it shows. */
class FindTest extends Rig {
    private static final String NEAR = "192.0.2.1";
    private static final String FAR = "192.0.2.2";

    @Test
    void eitherFlowAndTheHandleFindATranslatedConnection() {
        start(decision -> decision.setSource(Endpoint.of("203.0.113.1:5000")));
        out(REQUEST);

        long handle = worker.find(flow("lan", 17, CLIENT, SERVER), now).handle();

        assertThat(worker.find(flow("wan", 17, SERVER, "203.0.113.1:5000"), now).handle())
                .isEqualTo(handle);
        assertThat(worker.find(handle, now).client()).isEqualTo(Endpoint.of(CLIENT));
        assertThat(worker.find(flow("wan", 17, SERVER, CLIENT), now)).isNull();
        assertThat(worker.find(flow("wan", 17, CLIENT, SERVER), now)).isNull();
        assertThat(worker.find(flow("lan", 6, CLIENT, SERVER), now)).isNull();
    }

    @ParameterizedTest
    @EnumSource(KeyProfile.class)
    void everyKindOfFlowIsFoundAndRemovedOnce(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        Flow plain = flow("lan", 17, CLIENT, SERVER);
        Map<Flow, Frame> kinds = Map.of(
                plain,
                REQUEST,
                plain.inVlan(7, 8),
                REQUEST.vlans(7, 8),
                plain.inTunnel(TunnelType.GTPU, 0xffff_ffffL),
                REQUEST.inGtpu(NEAR, FAR, -1),
                plain.inTunnel(TunnelType.GRE, Headers.ABSENT),
                REQUEST.inGre(NEAR, FAR),
                plain.inVlan(3).inTunnel(TunnelType.VXLAN, 9).inVlan(4),
                REQUEST.vlans(3).inVxlan("fd00::1", "fd00::2", 9).vlans(4),
                plain.inTunnel(TunnelType.GTPU, 1).inTunnel(TunnelType.GENEVE, 2),
                REQUEST.inGtpu(NEAR, FAR, 1).inGeneve(NEAR, FAR, 2),
                flow("lan", 6, "[fd00::5]:1", "[fd00::7]:2"),
                Frame.tcp("[fd00::5]:1", "[fd00::7]:2").flags("S"),
                flow("lan", 1, "10.0.0.5:77", "10.0.0.7:0"),
                Frame.ping("10.0.0.5:77", "10.0.0.7"),
                flow("wan", 1, "10.0.0.7:0", "10.0.0.5:78"),
                Frame.ping("10.0.0.5:78", "10.0.0.7"),
                flow("lan", 50, "10.0.0.5:0", "10.0.0.7:0"),
                Frame.ip("10.0.0.5", "10.0.0.7", 50));
        kinds.values().forEach(frame -> out(frame).leaves("wan"));

        kinds.forEach((flow, frame) -> {
            assertThat(worker.remove(flow, now)).as("%s", frame).isTrue();
            assertThat(worker.remove(flow, now)).as("%s", frame).isFalse();
        });
        assertThat(ends).hasSize(kinds.size()).containsOnly(EndReason.REMOVED);
    }

    @Test
    void aHandleLapsesWithItsConnection() {
        start();
        out(REQUEST);
        long handle = connections(Connection::handle).get(0);

        assertThat(worker.remove(handle, now)).isTrue();
        out(REQUEST);

        for (long lapsed : new long[] {handle, 0, -1, Long.MAX_VALUE}) {
            assertThat(worker.find(lapsed, now)).isNull();
            assertThat(worker.remove(lapsed, now)).isFalse();
        }
    }

    @Test
    void aFlowIsFoundAfterGrowthAndAReload() {
        start();
        out(REQUEST);
        engine.grow(1000);
        engine.port("lan").replace(DENY_IN);

        assertThat(worker.find(flow("lan", 17, CLIENT, SERVER), now).clientPackets())
                .isEqualTo(1);
    }

    @Test
    void aFlowThatNoPacketCouldHaveIsRefused() {
        start();
        Flow plain = flow("lan", 17, CLIENT, SERVER);
        List<Runnable> impossible = List.of(
                () -> flow("lan", 256, CLIENT, SERVER),
                () -> flow("lan", 17, CLIENT, "[fd00::7]:2"),
                () -> flow("lan", 50, CLIENT, SERVER),
                () -> flow("lan", 1, CLIENT, SERVER),
                () -> plain.inVlan(4096),
                () -> plain.inTunnel(TunnelType.NONE, 1),
                () -> plain.inTunnel(TunnelType.GTPU, -2),
                () -> plain.inTunnel(TunnelType.GTPU, 1L << 32));

        impossible.forEach(make -> assertThatIllegalArgumentException().isThrownBy(make::run));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachSidesTcpFlagsAreGathered(boolean fastPath) {
        start(builder().fastPath(fastPath).port("lan"));
        establish(CLIENT);
        out(data(CLIENT));
        out(data(CLIENT).flags("PA").payload(10));
        in(Frame.tcp(SERVER, CLIENT).flags("R").seq(501));
        out(REQUEST);

        assertThat(connections(found -> List.of(found.clientTcpFlags(), found.serverTcpFlags())))
                .containsExactlyInAnyOrder(List.of(0x1a, 0x16), List.of(0, 0));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void ipBytesLeaveOutPaddingTagsAndTunnels(boolean fastPath) {
        start(builder().fastPath(fastPath).port("lan"));
        List<UnaryOperator<Frame>> framings = List.of(
                frame -> frame.padTo(60),
                frame -> frame.vlans(7).padTo(64),
                frame -> frame.padTo(60).inVxlan(NEAR, FAR, 9),
                frame -> frame.inGtpu(NEAR, FAR, 9).uplinkQfi(1));

        for (UnaryOperator<Frame> framing : framings) {
            for (int size : new int[] {0, 100, 1, 1000}) {
                out(framing.apply(REQUEST.payload(size))).leaves("wan");
                in(framing.apply(REPLY.payload(2))).leaves("lan");
            }
        }

        assertThat(connections(found -> List.of(found.clientIpBytes(), found.serverIpBytes())))
                .hasSize(4)
                .containsOnly(List.of(4 * 28 + 1101L, 4 * 30L));
    }

    @Test
    void countsStayExactOverManyPacketsAndAMove() {
        start();
        byte[][] frames = {REQUEST.padTo(60).bytes(), REQUEST.payload(60_000).bytes()};
        Burst burst = new Burst(64);
        ByteBuffer[] buffers = {
            ByteBuffer.allocateDirect(60).put(frames[0]),
            ByteBuffer.allocateDirect(frames[1].length).put(frames[1])
        };
        for (int round = 0; round < 2500; round++) {
            burst.clear().from(engine.port("lan"));
            for (int i = 0; i < 64; i++) {
                burst.add(buffers[i & 1], 0, frames[i & 1].length);
            }
            worker.process(burst, now);
        }
        engine.port("lan").replace(decision -> decision.setSource(Address.of(NEAR)));
        out(REQUEST);

        assertThat(connections(found -> List.of(found.clientPackets(), found.clientBytes(), found.clientIpBytes())))
                .containsExactly(List.of(160_001L, 80_000L * (60 + 60_042) + 42, 80_000L * (28 + 60_028) + 28));
    }

    private Flow flow(String port, int protocol, String source, String destination) {
        return Flow.of(engine.port(port), protocol, Endpoint.of(source), Endpoint.of(destination));
    }
}
