package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Link;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ResetOnEndTest extends Rig {
    private static final PortPolicy LAN = PortPolicy.named("lan").resetOnEnd(true);
    private static final String CLIENT_MAC = "02:00:00:00:00:0c";
    private static final String SERVER_MAC = "02:00:00:00:00:05";

    @Test
    void aPortThatDoesNotAskSendsNone() {
        start();
        establish(CLIENT);
        assertThat(expire()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void betweenTwoPortsEitherMayAsk(boolean sender) {
        start(builder()
                .port(LAN.network("n").owns(Match.any().dst("10.0.0.0/8")).resetOnEnd(sender))
                .port(PortPolicy.named("far")
                        .network("n")
                        .owns(Match.any().dst("198.51.100.0/24"))
                        .resetOnEnd(!sender)));
        out(data(CLIENT)).leaves("far");
        assertThat(expire()).extracting(Fate::port).containsExactly("far", "lan");
    }

    @Test
    void eachHasTheMacsOfTheEndThatItSpeaksFor() {
        start(builder().port(LAN));
        out(data(CLIENT).macs(CLIENT_MAC, SERVER_MAC));
        assertThat(expire())
                .extracting(fate -> Dissection.of(fate.bytes()))
                .extracting(frame -> List.of(frame.srcMac(), frame.dstMac()))
                .containsExactly(List.of(CLIENT_MAC, SERVER_MAC), List.of(SERVER_MAC, CLIENT_MAC));
    }

    @Test
    void betweenBareIpPortsTheyAreBare() {
        start(builder().uplink("wan", Link.IP).port(LAN.link(Link.IP)));
        establish(CLIENT);
        List<Fate> resets = expire();
        assertThat(resets).extracting(Fate::link).containsExactly(Link.IP, Link.IP);
        assertThat(resets.get(0).leaves("wan").source()).isEqualTo(CLIENT);
        assertThat(resets.get(1).leaves("lan").source()).isEqualTo(SERVER);
    }

    @Test
    void anEndThatWasNeverHeardIsSpokenForAtTheNumberThatTheOtherExpects() {
        start(builder().port(LAN));
        out(data(CLIENT));
        assertThat(expire().get(1).leaves("lan").seq()).isEqualTo(501);
    }

    @Test
    void aConnectionInAUsedRecordKnowsNoNumbersOfTheLast() {
        start(builder().port(LAN));
        establish(CLIENT);
        expire();
        ends.clear();

        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(7000));
        Dissection toServer = expire().get(0).leaves("wan");
        assertThat(toServer.flags() + " " + toServer.seq() + " " + toServer.ack())
                .isEqualTo("R 7001 0");
    }

    private List<Fate> expire() {
        pass(7441);
        List<Fate> resets = poll();
        assertThat(ends).containsExactly(EndReason.EXPIRED);
        return resets;
    }
}
