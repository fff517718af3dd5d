package io.millrace.policy;

import static io.millrace.policy.QosRig.HOST;
import static io.millrace.policy.QosRig.MS;
import static io.millrace.policy.QosRig.RATE;
import static io.millrace.policy.QosRig.SERVER;
import static io.millrace.policy.QosRig.packet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.qos.Colour;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class MeterTest {
    private static final Meter OUT = Meter.out(RATE, 1000);
    private static final Meter IN = Meter.in(RATE, 1000);

    private QosRig rig;

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionCountsOnlyWhatPassed(boolean fastPath) {
        rig = new QosRig(Engine.builder().fastPath(fastPath).port("lan", OUT));
        assertThat(rig.out(10)).isEqualTo("FFDDDDDDDD");
        var connection = rig.worker.next(new ConnectionCursor());
        assertThat(new long[] {connection.clientPackets(), connection.clientBytes()})
                .containsExactly(2, 1028);
    }

    @Test
    void itFillsAgainAfterATimeFarInTheFuture() {
        rig = new QosRig(OUT);
        rig.now = TimeUnit.DAYS.toNanos(1);
        assertThat(rig.out(3)).isEqualTo("FFD");
        rig.now = 0;
        rig.out(1);
        rig.now = TimeUnit.SECONDS.toNanos(10);
        assertThat(rig.out(3)).isEqualTo("FFD");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onEitherPathItPassesItsBurstAndThenItsRate(boolean fastPath) {
        rig = new QosRig(Engine.builder().fastPath(fastPath).port("lan", OUT, Snat.to("203.0.113.1")));

        assertThat(rig.out(1) + rig.out(3)).isEqualTo("FFDD");
        rig.now = 50 * MS - 1;
        assertThat(rig.out(1)).isEqualTo("D");
        rig.now = 50 * MS;
        assertThat(rig.out(2)).isEqualTo("FD");
        rig.now = 10_000 * MS;
        assertThat(rig.out(2) + rig.out(1)).isEqualTo("FFD");
        assertThat(rig.engine.counters().drops(DropReason.METERED)).isEqualTo(5);
    }

    @Test
    void itSparesTheOtherDirectionOtherTrafficAndFramesThatAreNotIp() {
        rig = new QosRig(
                OUT.match(Match.any().proto("udp")),
                Meter.out(1, 1).match(Match.any().vlan(7)));

        assertThat(rig.out(3) + rig.in(3)).isEqualTo("FFDFFF");
        assertThat(rig.send("lan", Frame.ping("10.0.0.1", "198.51.100.1").payload(900), 2))
                .isEqualTo("FF");
        assertThat(rig.send("lan", Frame.arp().vlans(7), 2)).isEqualTo("FF");
    }

    @Test
    void repliesAreMeteredIfTheyOrTheFirstPacketMatch() {
        rig = new QosRig(IN.match(Match.any().dstPort(53)));
        assertThat(rig.out(3) + rig.in(3)).isEqualTo("FFFFFD");

        rig.replace(IN.match(Match.any().dst("10.0.0.1")));
        assertThat(rig.in(3)).isEqualTo("FFD");

        rig.replace(IN.match(Match.any().dst("10.0.0.2")));
        assertThat(rig.in(3)).isEqualTo("FFF");
    }

    @Test
    void aSourceHasOneBucketForAllItsConnections() {
        rig = new QosRig(OUT.per(Per.SOURCE));

        assertThat(rig.out(1) + rig.send("lan", packet("10.0.0.1:4001", SERVER), 2))
                .isEqualTo("FFD");
        for (String source : new String[] {"[fd00::1]:1", "[fd01::1]:1", "[::a00:1]:1"}) {
            assertThat(rig.send("lan", packet(source, "[2001:db8::1]:53"), 3)).isEqualTo("FFD");
        }
    }

    @Test
    void belowANatTheSourceIsTheOutsideAddress() {
        rig = new QosRig(Snat.to("203.0.113.1"), OUT.per(Per.SOURCE));

        assertThat(rig.out(1) + rig.send("lan", packet("10.0.0.2:4001", SERVER), 2))
                .isEqualTo("FFD");
    }

    @Test
    void eachColourIsPassedRemarkedOrDropped() {
        rig = new QosRig(
                Meter.out(RATE, 500).excessBurst(500).remark(Colour.GREEN, 10).remark(Colour.YELLOW, 12));
        Frame capable = packet(HOST, SERVER).tos(1);

        for (int dscp : new int[] {10, 12}) {
            assertThat(rig.send("lan", capable, 1)).isEqualTo("F");
            assertThat(rig.forwarded.tos()).isEqualTo(dscp << 2 | 1);
            assertThat(rig.forwarded.badChecksums()).isEmpty();
        }
        assertThat(rig.out(1)).isEqualTo("D");

        rig.replace(IN.peak(2 * RATE, 1500).drop(Colour.YELLOW).pass(Colour.RED));
        assertThat(rig.in(1) + rig.in(4)).isEqualTo("FFDFF");
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void aChangeOfPolicyKeepsTheTokensEvenAtANewRate(Per per) {
        rig = new QosRig(OUT.per(per));
        assertThat(rig.out(1)).isEqualTo("F");

        rig.replace(
                Meter.out(RATE, 99).match(Match.any().proto("tcp")),
                Meter.out(RATE, 1000).per(per));
        assertThat(rig.out(2)).isEqualTo("FD");

        rig.replace(Meter.out(2 * RATE + 1, 5000).per(per));
        assertThat(rig.out(1)).isEqualTo("D");
        rig.now = 50 * MS;
        assertThat(rig.out(3)).isEqualTo("FFD");
    }

    @Test
    void oneLayerObjectHasABucketForEachPlaceThatItHolds() {
        rig = new QosRig(Engine.builder()
                .port("lan", OUT, OUT)
                .port(PortPolicy.named("dmz")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .layers(OUT)));

        assertThat(rig.out(3) + rig.send("dmz", packet("10.9.0.1:1", SERVER), 3))
                .isEqualTo("FFDFFD");
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void workersShareTheBuckets(Per per) {
        rig = new QosRig(OUT.per(per));
        rig.out(1);
        rig.worker = rig.engine.newWorker();

        assertThat(rig.out(2)).isEqualTo("FD");
    }

    @Test
    void workersThatRaceToMakeASourcesBucketGetOneBurstBetweenThem() throws Exception {
        rig = new QosRig(OUT.per(Per.SOURCE));
        int sources = 2000;
        CyclicBarrier start = new CyclicBarrier(2);
        rig.worker.close();
        Callable<Integer> sender = () -> {
            ByteBuffer frame = ByteBuffer.wrap(packet(HOST, SERVER).bytes());
            int passed = 0;
            try (Worker worker = rig.engine.newWorker()) {
                start.await(30, TimeUnit.SECONDS);
                for (int i = 0; i < 3 * sources; i++) {
                    frame.putShort(QosRig.SOURCE_HOST, (short) (i / 3));
                    passed += worker.process(rig.engine.port("lan"), frame, 0) == Verdict.FORWARD ? 1 : 0;
                }
            }
            return passed;
        };
        FutureTask<Integer> other = new FutureTask<>(sender);
        new Thread(other).start();

        assertThat(sender.call() + other.get(30, TimeUnit.SECONDS)).isEqualTo(2 * sources);
    }

    @Test
    void sourcesBeyondTheTableShareABucketUntilOthersHaveFilled() {
        rig = new QosRig(Meter.out(1000, 500).per(Per.SOURCE));
        assertThat(passedOfNewSources(0, 5000)).isEqualTo(4096 + 1);
        assertThat(passedOfNewSources(0, 100)).isZero();

        for (int round = 1; round < 4; round++) {
            rig.now += 10_000 * MS;
            assertThat(passedOfNewSources(5000 * round, 3000)).isEqualTo(3000);
        }
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void newConnectionsAllocateNothing(Per per) {
        rig = new QosRig(OUT.per(per).excessBurst(500).remark(Colour.YELLOW, 1));

        assertThat(rig.bytesAllocatedByNewConnections()).isZero();
    }

    @Test
    void settingsThatContradictEachOtherAreRefused() {
        rig = new QosRig();

        assertThatIllegalArgumentException().isThrownBy(() -> OUT.excessBurst(1).peak(RATE, 1));
        assertThatIllegalArgumentException().isThrownBy(() -> OUT.peak(RATE, 1).excessBurst(1));
        assertThatIllegalArgumentException().isThrownBy(() -> OUT.remark(Colour.RED, 64));
    }

    /** By ICMP errors that answer nothing, which need no room for a connection. */
    private int passedOfNewSources(int first, int count) {
        int passed = 0;
        for (int i = first; i < first + count; i++) {
            String source = "10.1." + (i >> 8) + "." + (i & 255);
            Frame stray = Frame.icmpError(
                    source,
                    "198.51.100.1",
                    3,
                    3,
                    0,
                    Frame.udp(SERVER, HOST).payload(400).ipBytes());
            passed += rig.send("lan", stray, 1).equals("F") ? 1 : 0;
        }
        return passed;
    }
}
