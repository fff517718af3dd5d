package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RefusedInstallTest extends Rig {
    private static final Layer ALLOW = decision -> {};

    @Test
    void aRefusedPacketStaysDroppedBesideOneThatWasInstalled() {
        start(Decision::punt);
        Burst burst = punted(udp(1), udp(2));
        assertThat(worker.install(burst, 0, DENY, now)).isZero();
        assertThat(worker.install(burst, 1, ALLOW, now)).isNotZero();

        List<Fate> fates = resend(burst);
        fates.get(0).isDropped(DropReason.DENIED);
        fates.get(1).leavesAs("wan", udp(2));
        assertThat(engine.counters().drops(DropReason.DENIED)).isOne();
    }

    @Test
    void aPacketThatFoundNoRoomDoesNotLeaveWithoutItsRewrite() {
        start(builder().maxConnections(1).port("lan", Decision::punt));
        Layer nat = decision -> decision.setSource(Address.of("203.0.113.1"));
        Burst burst = punted(udp(1), Frame.udp("10.0.0.9:9", SERVER));
        worker.install(burst, 0, nat, now);
        in(Frame.udp(SERVER, "203.0.113.1:40000")).leaves("lan");
        out(udp(1)).leaves("wan");
        worker.install(burst, 1, nat, now);

        resend(burst).get(1).isDropped(DropReason.TABLE_FULL);
    }

    @Test
    void aSecondInstallThatSucceedsUndoesARefusal() {
        start(Decision::punt);
        Burst burst = punted(REQUEST);
        worker.install(burst, 0, DENY, now);
        worker.install(burst, 0, ALLOW, now);

        resend(burst).get(0).leavesAs("wan", REQUEST);
    }

    @Test
    void aRejectedInstallAnswersTheSender() {
        start(Decision::punt);
        worker.install(punted(Frame.tcp(CLIENT, SERVER).flags("S")), 0, Decision::reject, now);

        assertThat(poll()).extracting(Fate::port).containsExactly("lan");
    }

    @Test
    void aLaterFragmentSharesTheFateOfItsFirst() {
        start(Decision::punt);
        for (int client = 1; client <= 2; client++) {
            udp(client).payload(60).fragments(68).forEach(piece -> send("lan", piece));
            Burst burst = drained(2);
            Layer answer = client == 1 ? ALLOW : DENY;
            worker.install(burst, 0, answer, now);
            worker.install(burst, 1, answer, now);

            assertThat(resend(burst)).extracting(Fate::port).containsOnly(client == 1 ? "wan" : null);
        }
    }

    @Test
    void aFrameThatCanHaveNoConnectionPassesOnlyWithoutAnInstall() {
        start(Decision::punt);
        Burst burst = punted(Frame.arp(), Frame.arp());
        worker.install(burst, 0, ALLOW, now);

        List<Fate> fates = resend(burst);
        fates.get(0).isDropped(DropReason.NO_CONNECTION);
        assertThat(fates.get(1).port()).isEqualTo("wan");
    }

    @Test
    void aHandleIsPositiveWhateverTheSeed() {
        for (int seed = 0; seed < 8; seed++) {
            start(builder().seed(seed).port("lan", Decision::punt));
            long handle = worker.install(punted(REQUEST), 0, ALLOW, now);

            assertThat(handle).isPositive();
            assertThat(worker.remove(handle, now)).isTrue();
            stop();
        }
    }

    @Test
    void aProgramsPuntIsOfAnotherKindThanALayers() {
        start(decision -> decision.run(Program.assemble("punt"), Program.EMPTY));
        out(REQUEST);
        List<ExceptionPacket.Kind> kinds = new ArrayList<>();
        engine.exceptions().poll(packet -> kinds.add(packet.kind()), 8);

        assertThat(kinds).containsExactly(ExceptionPacket.Kind.PUNTED_BY_PROGRAM);
    }

    private Burst punted(Frame... frames) {
        List.of(frames).forEach(this::out);
        return drained(frames.length);
    }

    private Burst drained(int packets) {
        Burst burst = new Burst();
        engine.exceptions().poll(packet -> packet.addTo(burst), 8);
        assertThat(burst.size()).isEqualTo(packets);
        return burst;
    }

    private List<Fate> resend(Burst burst) {
        worker.resend(burst, now);
        return fates(burst);
    }
}
