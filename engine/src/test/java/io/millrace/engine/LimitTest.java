package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimitTest extends Rig {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 17, 300})
    void exactlyTheLimitFitsAndTheRefusalSendsNothing(int limit) {
        start(builder().maxConnections(limit).port("lan"));
        IntStream.range(0, limit).forEach(i -> confirm("lan", client(i)));
        out(Frame.tcp(CLIENT, SERVER).flags("S")).isDropped(DropReason.TABLE_FULL);

        IntStream.range(0, limit).forEach(i -> out(udp(i)).leaves("wan"));
        assertThat(poll()).isEmpty();
        assertThat(ends).isEmpty();
        assertThat(engine.port("lan").connections()).isEqualTo(limit);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void atALimitTheExpiredGoFirstThenTheClosedAndNeverTheConfirmed(boolean ofThePort) {
        start(
                ofThePort
                        ? builder().port(PortPolicy.named("lan").maxConnections(3))
                        : builder().maxConnections(3).port("lan"));
        establish(client(1));
        establishAndClose(client(2));
        out(udp(3));
        pass(121);

        confirm("lan", client(4));
        assertThat(ends).containsExactly(EndReason.EXPIRED);
        confirm("lan", client(5));
        out(udp(6)).isDropped(ofThePort ? DropReason.PORT_LIMIT : DropReason.TABLE_FULL);
        assertThat(ends).containsExactly(EndReason.EXPIRED, EndReason.RECLAIMED);
    }

    @Test
    void aHalfClosedConnectionIsLive() {
        start(builder().maxConnections(1).port("lan"));
        establish(CLIENT);
        out(data(CLIENT).flags("FA"));
        out(udp(1)).isDropped(DropReason.TABLE_FULL);
    }

    @Test
    void aRefusedFirstPacketReclaimsNothing() {
        start(builder().maxConnections(1).port("lan", DENY_IN));
        establishAndClose(CLIENT);
        in(REPLY).isDropped(DropReason.DENIED);
        in(Frame.tcp(SERVER, CLIENT).flags("S")).isDropped(DropReason.DENIED);
        assertThat(ends).isEmpty();
    }

    @Test
    void aPortAtItsLimitLeavesTheOthersAndTheirClosedConnectionsAlone() {
        start(builder()
                .port("lan")
                .port(PortPolicy.named("small")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .maxConnections(1)));
        establishAndClose(CLIENT);
        confirm("small", "10.9.0.5:1");

        send("small", udp(2)).isDropped(DropReason.PORT_LIMIT);
        in(Frame.udp(SERVER, "10.9.0.1:1")).isDropped(DropReason.PORT_LIMIT);
        out(udp(2)).leaves("wan");
        assertThat(ends).isEmpty();
    }

    @Test
    void roomForOneIsReusedWithoutEndOrPolls() {
        start(builder().maxConnections(1).maxWorkers(1).port("lan"));
        for (int round = 0; round < 40; round++) {
            Burst burst = new Burst(64);
            for (int i = 0; i < 64; i++) {
                add(burst, "lan", udp(i / 2));
                pass(i % 2 == 0 ? 121 : 0);
                burst.setTime(i, now);
            }
            worker.process(burst, 0);
        }
        assertThat(engine.counters().dropped()).isZero();
        assertThat(engine.counters().connectionsCreated()).isEqualTo(40 * 32);
    }

    @Test
    void aSettingOutOfRangeIsNamedWithItsBounds() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder().maxConnections(0))
                .withMessage("maxConnections must be 1 to 268435456, not 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder().exceptionQueueBytes(20_000))
                .withMessageContaining("power of two");
        assertThatIllegalArgumentException().isThrownBy(() -> Timeouts.DEFAULT.udp(Duration.ZERO));
    }
}
