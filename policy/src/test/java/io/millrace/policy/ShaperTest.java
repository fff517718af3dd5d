package io.millrace.policy;

import static io.millrace.policy.QosRig.HOST;
import static io.millrace.policy.QosRig.MS;
import static io.millrace.policy.QosRig.RATE;
import static io.millrace.policy.QosRig.SERVER;
import static io.millrace.policy.QosRig.packet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Match;
import io.millrace.engine.Worker;
import io.millrace.parser.DropReason;
import io.millrace.policy.QosRig.Left;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ShaperTest {
    private static final Shaper OUT = Shaper.out(RATE, 1000);
    private static final String VOICE = "198.51.100.1:5060";

    private QosRig rig;

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void heldPacketsLeaveInOrderThroughTheLayersThatFollow(Per per) {
        rig = new QosRig(OUT.per(per).queue(1500), Snat.to("203.0.113.1"), Microcode.of("push_vlan 7", "pop_vlan"));

        StringBuilder verdicts = new StringBuilder();
        for (int id = 0; id < 6; id++) {
            verdicts.append(rig.send("lan", packet(HOST, SERVER).id(id), 1));
        }
        List<Left> left = rig.drain();

        assertThat(verdicts).hasToString("FFHHHD");
        assertThat(rig.engine.counters().drops(DropReason.SHAPER_QUEUE_FULL)).isEqualTo(1);
        assertThat(left).extracting(Left::millis).containsExactly(50L, 100L, 150L);
        assertThat(left).extracting(each -> each.packet().id()).containsExactly(2, 3, 4);
        assertThat(left).extracting(Left::packet).allSatisfy(packet -> {
            assertThat(packet.source()).isEqualTo("203.0.113.1:4000");
            assertThat(packet.vlans()).containsExactly(7);
            assertThat(packet.badChecksums()).isEmpty();
        });
    }

    @Test
    void repliesAreShapedInward() {
        rig = new QosRig(Shaper.in(RATE, 1000));

        assertThat(rig.out(3) + rig.in(3)).isEqualTo("FFFFFH");
        assertThat(rig.drain()).extracting(each -> each.packet().destination()).containsExactly(HOST);
    }

    @Test
    void aSecondShaperHoldsAPacketAgain() {
        rig = new QosRig(OUT, Shaper.out(RATE / 2, 1000), Snat.to("203.0.113.1"));
        rig.out(5);

        List<Left> left = rig.drain();

        assertThat(left).extracting(Left::millis).containsExactly(100L, 200L, 300L);
        assertThat(left).extracting(each -> each.packet().source()).containsOnly("203.0.113.1:4000");
    }

    @Test
    void aPacketLargerThanTheBurstIsDroppedAndBlocksNothing() {
        rig = new QosRig(OUT);

        assertThat(rig.send("lan", Frame.udp(HOST, SERVER).payload(973), 1) + rig.out(2))
                .isEqualTo("DFF");
        assertThat(rig.engine.counters().drops(DropReason.METERED)).isEqualTo(1);
    }

    @Test
    void aFullBufferIsANamedDropThatLeavesHeldPacketsAlone() {
        rig = new QosRig(Shaper.out(1_000_000_000, 65_000).queue(1L << 30));
        for (int i = 0; i < 10; i++) {
            rig.send("lan", Frame.udp(HOST, SERVER).payload(60_000), 30);
        }

        long refused = rig.engine.counters().drops(DropReason.BUFFER_FULL);
        assertThat(refused).isBetween(30L, 50L);
        assertThat(rig.drain()).hasSize((int) (299 - refused));
    }

    @Test
    void connectionsTakeTurnsAtThePortsRate() {
        rig = new QosRig(Shaper.out(100 * RATE, 10_000).per(Per.CONNECTION).portRate(RATE, 500));
        rig.out(13);
        rig.send("lan", packet(HOST, VOICE), 6);

        List<Left> left = rig.drain();

        assertThat(left.subList(0, 12))
                .filteredOn(each -> each.packet().destination().equals(VOICE))
                .hasSize(6);
        assertThat(left.get(17).millis()).isEqualTo(900);
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void aHigherClassGoesFirst(Per per) {
        Shaper shaper =
                per == Per.LAYER ? OUT : Shaper.out(100 * RATE, 10_000).per(per).portRate(RATE, 1000);
        rig = new QosRig(shaper.priorities(Match.any().dstPort(5060)));
        rig.out(4);
        rig.send("lan", packet(HOST, VOICE), 2);

        assertThat(rig.drain())
                .extracting(each -> each.packet().destination())
                .containsExactly(VOICE, VOICE, SERVER, SERVER);
    }

    @Test
    void onlyCapablePacketsDeepInAQueueAreMarked() {
        rig = new QosRig(OUT.ecn(500, 500, 1));
        rig.send("lan", packet(HOST, SERVER).tos(2), 5);
        rig.out(1);

        assertThat(rig.drain())
                .extracting(Left::packet)
                .allMatch(packet -> packet.badChecksums().isEmpty())
                .extracting(packet -> packet.tos())
                .containsExactly(2, 2, 3, 0);
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void twoWorkersTogetherKeepToTheRate(Per per) {
        rig = new QosRig(OUT.per(per));
        Worker first = rig.worker;
        rig.out(5);
        rig.worker = rig.engine.newWorker();

        assertThat(rig.out(3)).isEqualTo("HHH");
        assertThat(rig.drain(first)).extracting(Left::millis).containsExactly(50L, 100L, 150L, 200L, 250L, 300L);
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void aChangeOfPolicyKeepsTokensAndOrder(Per per) {
        rig = new QosRig(OUT.per(per));
        rig.out(4);
        rig.replace(Acl.denyIn(), Shaper.out(2 * RATE, 500).per(per));

        assertThat(rig.send("lan", packet(HOST, SERVER).id(99), 1)).isEqualTo("H");
        List<Left> left = rig.drain();
        assertThat(left).extracting(Left::millis).containsExactly(50L, 50L, 75L);
        assertThat(left.get(2).packet().id()).isEqualTo(99);
    }

    @Test
    void aClosedWorkersPacketsAreDroppedAndItsSuccessorStartsEmpty() {
        rig = new QosRig(OUT.per(Per.CONNECTION));
        rig.out(5);
        rig.worker.close();
        rig.worker = rig.engine.newWorker();
        rig.now = 1000 * MS;

        assertThat(rig.engine.counters().drops(DropReason.WORKER_CLOSED)).isEqualTo(3);
        assertThat(rig.out(3)).isEqualTo("FFH");
        assertThat(rig.drain()).extracting(Left::millis).containsExactly(1050L);
    }

    @ParameterizedTest
    @EnumSource(Per.class)
    void newConnectionsAllocateNothing(Per per) {
        rig = new QosRig(
                OUT.per(per).queue(5000).ecn(0, 0, 1).priorities(Match.any().dstPort(1)));

        assertThat(rig.bytesAllocatedByNewConnections()).isZero();
    }

    @Test
    void aPortRateNeedsSeveralBucketsAndClassesAreLimited() {
        rig = new QosRig();
        Match any = Match.any();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> OUT.portRate(RATE, 1))
                .withMessageContaining("set 'per'");
        assertThatIllegalArgumentException().isThrownBy(() -> OUT.priorities(any, any, any, any, any, any, any, any));
    }
}
