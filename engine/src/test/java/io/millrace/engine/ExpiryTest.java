package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExpiryTest extends Rig {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionLivesForExactlyItsTimeoutSweptOrNot(boolean swept) {
        start(DENY_IN);
        out(REQUEST);
        pass(120);
        pollIf(swept);
        in(REPLY).leaves("lan");

        pass(120);
        now++;
        pollIf(swept);
        in(REPLY).isDropped(DropReason.DENIED);
        assertThat(ends).containsExactly(EndReason.EXPIRED);
        assertThat(open()).isZero();
    }

    @Test
    void eachKindOfConnectionHasItsOwnTimeout() {
        start();
        out(Frame.ping(CLIENT, SERVER));
        out(REQUEST);
        out(Frame.tcp(client(1), SERVER).flags("S"));
        establishAndClose(client(2));
        establish(client(3));

        long start = now;
        Map<Long, Integer> leftAfter = new TreeMap<>();
        while (worker.nextDeadline() != Long.MAX_VALUE) {
            now = worker.nextDeadline();
            poll();
            leftAfter.put(Duration.ofNanos(now - start).toSeconds(), open());
        }
        assertThat(leftAfter).isEqualTo(Map.of(60L, 4, 120L, 3, 240L, 1, 7440L, 0));
    }

    @Test
    void aResetBringsAnEstablishedConnectionsEndForward() {
        start();
        establish(CLIENT);
        pass(1000);
        poll();
        out(data(CLIENT).flags("R"));
        pass(241);
        poll();
        assertThat(ends).containsExactly(EndReason.EXPIRED);
    }

    @Test
    void hitsInOneDirectionKeepBothAlive() {
        start(DENY_IN);
        for (int i = 0; i < 20; i++) {
            out(REQUEST);
            pass(50);
            poll();
        }
        in(REPLY).leaves("lan");
        assertThat(engine.counters().fastPath()).isEqualTo(19);
    }

    @Test
    void anEarlierTimeAgesNothing() {
        start(DENY_IN);
        pass(1000);
        out(REQUEST);
        pass(-900);
        out(REQUEST);
        pass(1000);
        in(REPLY).leaves("lan");
    }

    @Test
    void timesMayBeNegative() {
        now = Long.MIN_VALUE / 2;
        start(DENY_IN);
        out(REQUEST);
        in(REPLY).leaves("lan");
        pass(121);
        poll();
        assertThat(open()).isZero();
    }

    @Test
    void aPacketsOwnTimeCanEndAConnectionWithinABurst() {
        start(DENY_IN);
        out(REQUEST);
        in(REPLY);
        Burst burst = add(add(new Burst(), "wan", REPLY), "wan", REPLY);
        burst.setTime(1, now + Duration.ofSeconds(121).toNanos());

        assertThat(process(burst)).extracting(Fate::reason).containsExactly(null, DropReason.DENIED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aShorterTimeoutAppliesToExistingConnections(boolean swept) {
        start(DENY_IN);
        out(REQUEST);
        in(REPLY);
        engine.setTimeouts(Timeouts.DEFAULT.udp(Duration.ofSeconds(5)));
        pollIf(swept);
        pass(6);
        pollIf(swept);
        assertThat(open()).isEqualTo(swept ? 0 : 1);
        in(REPLY).isDropped(DropReason.DENIED);
    }

    @Test
    void onePollDoesABoundedShareOfAMassExpiry() {
        start(builder().maxConnections(500).port("lan"));
        IntStream.range(0, 500).forEach(i -> out(udp(i)));
        pass(121);
        worker.poll(new Burst(), now);
        assertThat(open()).isBetween(400, 499);
        assertThat(worker.nextDeadline()).isLessThanOrEqualTo(now);

        poll();
        assertThat(ends).hasSize(500);
        assertThat(worker.nextDeadline()).isEqualTo(Long.MAX_VALUE);
    }

    static List<BiFunction<Timeouts, Duration, Timeouts>> timeouts() {
        return List.of(
                Timeouts::udp, Timeouts::icmp, Timeouts::tcpOpening, Timeouts::tcpEstablished, Timeouts::tcpClosing);
    }

    @ParameterizedTest
    @MethodSource("timeouts")
    void anyOneTimeoutThatIsShortenedEndsItsKindOfConnectionWithoutAPacket(
            BiFunction<Timeouts, Duration, Timeouts> setter) {
        start();
        out(Frame.ping(CLIENT, SERVER));
        out(REQUEST);
        out(Frame.tcp(client(1), SERVER).flags("S"));
        establishAndClose(client(2));
        establish(client(3));

        engine.setTimeouts(setter.apply(Timeouts.DEFAULT, Duration.ofSeconds(5)));
        pass(6);
        poll();
        assertThat(ends).containsExactly(EndReason.EXPIRED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aShorterTimeoutReachesEveryConnectionInBoundedStepsThoughTheWorkerThatBeganCloses(boolean closes) {
        start(builder().maxConnections(300).port("lan"));
        IntStream.range(0, 300).forEach(i -> out(udp(i)));
        engine.setTimeouts(Timeouts.DEFAULT.udp(Duration.ofSeconds(5)));
        pass(6);
        assertThat(worker.poll(new Burst(), now)).isPositive();
        assertThat(open()).isBetween(200, 299);
        assertThat(worker.nextDeadline()).isLessThanOrEqualTo(now);

        if (closes) {
            Worker heir = engine.newWorker();
            worker.close();
            worker = heir;
        }
        poll();
        assertThat(open()).isZero();
        assertThat(worker.nextDeadline()).isGreaterThan(now);
    }

    private void pollIf(boolean swept) {
        if (swept) {
            poll();
        }
    }
}
