package io.millrace.ipfix;

import static io.millrace.testkit.Ipfix.NAT_EVENT;
import static io.millrace.testkit.Ipfix.OCTETS;
import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.policy.Snat;
import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every packet that this engine forwards while it exports is counted once, and no other. */
class DeltasTest extends Rig {
    @Test
    void aPauseFlushesWhatIsOutstandingEndsNothingAndIsThenSilent() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        exporter.pause();
        assertThat(records()).hasSize(2);

        send("lan", request(1));
        pass(1000);

        assertThat(exported()).containsExactly(event(4, OUT), flow(OUT, 1, 28, 2));
    }

    @Test
    void aPauseAlsoFlushesAConnectionThatIsPastItsTimeoutAndNotYetEnded() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        clock.addAndGet(Duration.ofHours(1).toNanos());
        exporter.pause();

        assertThat(exported()).contains(flow(OUT, 1, 28, 2));
    }

    @Test
    void packetsDuringAPauseAreNeverCounted() throws IOException {
        start(NAT);
        exporter.pause();
        send("lan", REQUEST);
        send("lan", REQUEST);
        exporter.resume();
        send("lan", REQUEST);

        assertThat(exported()).containsExactly(flow(OUT, 1, 28, 4), event(5, OUT));
    }

    @Test
    void aRestoredConnectionCountsOnlyWhatComesAfterAndStartsAtTheResume() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        send("wan", ANSWER);
        exporter.pause();
        pass(10);
        restoreAllWithMorePackets();
        exporter.resume();
        pass(1);
        send("wan", ANSWER);

        assertThat(exported()).hasSize(6).endsWith(flow(OUT, 0, 0, 4), flow(BACK, 1, 100, 4), event(5, OUT));
        assertThat(records().get(4).number(152)).isEqualTo((START_SECONDS + 10) * 1000);
    }

    /** The peer's count may be behind what this engine has reported, level with it, or ahead. */
    @ParameterizedTest
    @ValueSource(longs = {1, 3, 10})
    void aConnectionThatIsUpdatedInPlaceCountsOnFromThePeersCount(long peersPackets) throws IOException {
        start(NAT);
        for (int failover = 0; failover < 3; failover++) {
            send("lan", REQUEST);
            send("lan", REQUEST);
            send("lan", REQUEST);
            exporter.pause();
            try (StateAccess access = StateAccess.of(engine)) {
                var saved = new SavedConnection();
                long name = access.next(new ConnectionCursor(), saved);
                saved.packets[SavedConnection.REQUEST] = peersPackets;
                saved.ipBytes[SavedConnection.REQUEST] = 28 * peersPackets;
                assertThat(access.update(name, saved, clock.get())).isTrue();
            }
            exporter.resume();
        }

        String spell = flow(OUT, 3, 84, 2);
        assertThat(exported()).containsExactly(event(4, OUT), spell, spell, spell, flow(OUT, 0, 0, 4), event(5, OUT));
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void theSumsAreTheEnginesThroughEndsReloadsGrowthAndFailovers(long seed) throws IOException {
        var random = new SplittableRandom(seed);
        start(NAT);
        long octets = 0;
        long leftOut = 0;
        for (int step = 0; step < 1500; step++) {
            int choice = random.nextInt(200);
            if (choice < 6) {
                pass(random.nextInt(70));
            } else if (choice == 6) {
                engine.port("lan").replace(Snat.to("203.0.113." + random.nextInt(1, 4)));
            } else if (choice == 7) {
                engine.grow(engine.maxConnections() + 1);
            } else if (choice == 8) {
                exporter.pause();
                leftOut += restoreAllWithMorePackets();
                exporter.resume();
            } else {
                int payload = random.nextInt(1000);
                send("lan", request(random.nextInt(60)).payload(payload));
                octets += 28 + payload;
            }
        }
        exporter.close();

        assertThat(Ipfix.sum(records(), PACKETS)).isEqualTo(engine.counters().sent());
        assertThat(Ipfix.sum(records(), OCTETS)).isEqualTo(octets);
        assertThat(events(4)).isGreaterThan(60).isEqualTo(events(5) + leftOut);
        assertThat(errors).isEmpty();
    }

    @Test
    void aThreadOfItsOwnThatReportsUnderTrafficCountsEachPacketOnce() throws IOException {
        ipfix.interval(Duration.ofMillis(100));
        start(NAT);
        exporter.start();
        var frames = List.of(request(0), request(1), request(2));
        while (metric("ipfix_records_sent") < 20) {
            frames.forEach(frame -> send("lan", frame));
            clock.addAndGet(1_000_000);
        }
        exporter.close();

        assertThat(Ipfix.sum(records(), PACKETS)).isEqualTo(engine.counters().sent());
        assertThat(Ipfix.sum(records(), OCTETS))
                .isEqualTo(28 * engine.counters().sent());
    }

    private long events(int natEvent) throws IOException {
        return records().stream()
                .filter(record -> record.has(NAT_EVENT) && record.number(NAT_EVENT) == natEvent)
                .count();
    }

    /** As a standby does, whose peer has forwarded more of each connection. Returns how many a new policy refused. */
    private long restoreAllWithMorePackets() {
        try (StateAccess access = StateAccess.of(engine)) {
            List<SavedConnection> all = new ArrayList<>();
            var cursor = new ConnectionCursor();
            var saved = new SavedConnection();
            for (long name = access.next(cursor, saved); name != 0; name = access.next(cursor, saved)) {
                access.forget(name);
                saved.packets[SavedConnection.REQUEST] += 5;
                saved.ipBytes[SavedConnection.REQUEST] += 500;
                all.add(saved);
                saved = new SavedConnection();
            }
            return all.stream()
                    .filter(connection ->
                            access.restore(connection, clock.get()).refusal() != null)
                    .count();
        }
    }
}
