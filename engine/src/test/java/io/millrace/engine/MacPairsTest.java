package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A plain IPv4 flow keeps the id of one pair of MACs in its record, and any others in a block. */
class MacPairsTest extends Rig {
    private static final int IDS = 1 << 16;

    @ParameterizedTest
    @CsvSource({"2, 0", "4, 0", "2, 1400", "4, 20000", "2, 40000"})
    void upToFourPairsInTurnEachMissOnce(int pairs, int payload) {
        start();
        for (int i = 0; i < 80; i++) {
            Frame request = via(REQUEST.payload(payload), i % pairs);
            Frame reply = via(REPLY.payload(payload), 10 + i % pairs);
            out(request).leavesAs("wan", request);
            in(reply).leavesAs("lan", reply);
        }
        // One more confirms the connection.
        assertThat(engine.counters().slowPath()).isLessThanOrEqualTo(2L * pairs + 1);
        assertThat(connections(c -> List.of(c.clientPackets(), c.serverPackets())))
                .containsExactly(List.of(80L, 80L));
    }

    @Test
    void aFifthPairTakesAnothersPlace() {
        start();
        for (int round = 0; round < 10; round++) {
            List<Frame> frames = IntStream.range(0, 60)
                    .mapToObj(i -> via(REQUEST, i / 4 % 5))
                    .toList();
            Burst burst = new Burst(frames.size());
            frames.forEach(frame -> add(burst, "lan", frame));
            List<Fate> fates = process(burst);
            IntStream.range(0, frames.size()).forEach(i -> fates.get(i).leavesAs("wan", frames.get(i)));
        }
        assertThat(engine.counters().slowPath()).isBetween(10L, 150L);
        assertThat(connections(Connection::clientPackets)).containsExactly(600L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void flowsStillHitOnceEveryIdIsTaken(boolean reload) {
        start();
        out(via(udp(1), 0));
        byte[] frame = REQUEST.bytes();
        Burst burst = new Burst();
        for (int pair = 0; pair < IDS + 64; pair++) {
            frame[0] = 6;
            frame[3] = (byte) (pair >> 16);
            frame[4] = (byte) (pair >> 8);
            frame[5] = (byte) pair;
            worker.process(add(burst.clear(), "lan", frame), now);
        }
        if (reload) {
            out(via(udp(2), 2));
            engine.port("lan").replace(DENY_IN);
        }

        // A flow from before with its old pair and a new one, and a flow from after with two new ones.
        List<Frame> frames = List.of(via(udp(1), 0), via(udp(1), 1), via(udp(2), 2), via(udp(2), 3));
        long before = engine.counters().slowPath();
        frames.forEach(each -> out(each).leavesAs("wan", each));
        assertThat(engine.counters().slowPath() - before).isEqualTo(reload ? 4 : 3);
        for (int round = 0; round < 100; round++) {
            frames.forEach(each -> out(each).leavesAs("wan", each));
        }
        assertThat(engine.counters().slowPath() - before).isEqualTo(reload ? 4 : 3);
    }

    private static Frame via(Frame frame, int router) {
        return frame.macs("02:00:00:00:01:%02x".formatted(router), "02:00:00:00:00:02");
    }
}
