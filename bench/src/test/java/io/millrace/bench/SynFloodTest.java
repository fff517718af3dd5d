package io.millrace.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Timeouts;
import io.millrace.policy.Microcode;
import io.millrace.testkit.Dissection;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** That the flood tells a good engine from a bad one. Here half-open connections expire before they fill the table. */
@Tag("slow")
class SynFloodTest {
    private static final Timeouts BRIEF_OPENING = Timeouts.DEFAULT.tcpOpening(Duration.ofMillis(150));
    private static final int TABLE = 10_000;

    @Test
    void anEngineThatLosesNothingMeetsBothTargets() {
        SynFlood.Result result = flood(BRIEF_OPENING, decision -> {});

        assertThat(result.clients()).isEqualTo(8000);
        assertThat(result.connected()).isEqualTo(8000);
        assertThat(result.establishedPackets()).isGreaterThan(2 * (20 * TABLE / 100 + TABLE / 10));
        assertThat(result.reopened()).isZero();
        assertThat(result.misses()).isEmpty();
    }

    @Test
    void refusedClientsAreAMiss() {
        SynFlood.Result result = flood(BRIEF_OPENING, decision -> {
            if (isNewcomer(decision.source().address().toString())
                    && decision.source().address().low() % 50 == 0) {
                decision.drop();
            }
        });

        assertThat(result.misses()).containsExactly("only 7840 of 8000 real clients connected");
    }

    @Test
    void aClientWhosePacketsArriveAlteredHasNotConnected() {
        Layer hop = Microcode.of("dec_ttl", "dec_ttl");
        SynFlood.Result result = flood(BRIEF_OPENING, decision -> {
            if (isNewcomer(decision.source().address().toString())) {
                hop.decide(decision);
            }
        });

        assertThat(result.connected()).isZero();
    }

    @Test
    void forgottenIdleConnectionsAreAMiss() {
        SynFlood.Result result = flood(BRIEF_OPENING.tcpEstablished(Duration.ofMillis(500)), decision -> {});

        assertThat(result.establishedLost()).isGreaterThanOrEqualTo(TABLE / 10);
        assertThat(result.misses()).singleElement().asString().startsWith("established connections lost");
    }

    @Test
    void aCallsFramesSayWhatItWasAskedAndHaveRightChecksums() {
        var slots = new Slots();
        var call = new Call();
        call.begin(0xc612_00ff, 40_000, 0);
        long frame = slots.address(0);
        slots.burst.addNative(frame, call.write(frame, true, false, Call.RST | Call.ACK, -2, 7, 64));

        Dissection segment = Dissection.of(slots.burst.toArray(0));
        assertThat(segment).hasToString("protocol 6 198.18.0.255:40000 > 203.0.113.2:443");
        assertThat(segment.flags()).isEqualTo("RA");
        assertThat(segment.seq()).isEqualTo(0xffff_fffeL);
        assertThat(segment.ack()).isEqualTo(7);
        assertThat(segment.payload()).hasSize(64);
        assertThat(segment.badChecksums()).isEmpty();
    }

    private static boolean isNewcomer(String address) {
        return address.startsWith("198.18.");
    }

    private static SynFlood.Result flood(Timeouts timeouts, Layer fault) {
        try (var flood = new SynFlood(Engine.builder().maxConnections(TABLE).timeouts(timeouts), 10_000)) {
            flood.servers().replace(SynFlood.balancer(), fault);
            return flood.run(2);
        }
    }
}
