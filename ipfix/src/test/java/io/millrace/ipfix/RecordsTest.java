package io.millrace.ipfix;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Endpoint;
import io.millrace.policy.Nat46;
import io.millrace.policy.Nat64;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import io.millrace.testkit.Ipfix;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Which records a connection gets. */
class RecordsTest extends Rig {
    @Test
    void eachIntervalHasTheDeltasOfTheDirectionsThatHadPacketsAndTheEndHasTheRest() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        send("wan", ANSWER);
        send("wan", ANSWER);
        pass(60);
        send("lan", REQUEST);
        pass(60);
        pass(10);
        send("wan", ANSWER);
        pass(121);

        assertThat(exported())
                .containsExactly(
                        event(4, OUT),
                        flow(OUT, 1, 28, 2),
                        flow(BACK, 2, 200, 2),
                        flow(OUT, 1, 28, 2),
                        flow(OUT, 0, 0, 1),
                        flow(BACK, 1, 100, 1),
                        event(5, OUT));
        assertThat(records())
                .filteredOn(Ipfix.Data::isFlow)
                .extracting(record -> seconds(record, 152) + "-" + seconds(record, 153))
                .containsExactly("0-0", "0-0", "0-60", "60-130", "60-130");
        assertThat(seconds(records().get(6), 323)).isEqualTo(251);
        assertThat(metric("ipfix_records_sent")).isEqualTo(7);
    }

    @Test
    void anUntranslatedConnectionHasNoEventsAndASilentDirectionNoRecord() throws IOException {
        start();
        send("lan", REQUEST);

        assertThat(exported()).containsExactly(flow(HOST + " > " + SERVER, 1, 28, 4));
    }

    @Test
    void aResetIsADetectedEndAndAnEvictionALackOfResources() throws IOException {
        builder.maxConnections(1);
        start();
        send("lan", Frame.tcp(HOST, SERVER).flags("S"));
        send("wan", Frame.tcp(SERVER, HOST).flags("RA").ack(1));
        send("lan", request(1));
        send("lan", request(2));
        exporter.close();

        assertThat(records())
                .extracting(record -> record.number(Ipfix.END_REASON))
                .containsExactly(3L, 3L, 5L, 4L);
    }

    @Test
    void nat64HasIpv6BeforeAndIpv4AfterAndTheReverseForReplies() throws IOException {
        start(Nat64.of("2001:db8:64::/96", "203.0.113.1"));
        send("lan", Frame.udp("[fd00::5]:40000", "[2001:db8:64::c633:6407]:53"));
        send("wan", ANSWER);

        String out = "[fd00::5]:40000 > [2001:db8:64::c633:6407]:53 as " + OUTSIDE + " > " + SERVER;
        String back = SERVER + " > " + OUTSIDE + " as [2001:db8:64::c633:6407]:53 > [fd00::5]:40000";
        assertThat(exported())
                .containsExactly(event(6, out), flow(out, 1, 48, 4), flow(back, 1, 100, 4), event(7, out));
    }

    @Test
    void nat46HasIpv4BeforeAndIpv6After() throws IOException {
        start(Nat46.builder("2001:db8:64::/96")
                .map("10.0.0.5", "2001:db8:46::5")
                .build());
        send("lan", REQUEST);

        String out = HOST + " > " + SERVER + " as [2001:db8:46::5]:40000 > [2001:db8:64::c633:6407]:53";
        assertThat(exported()).containsExactly(event(6, out), flow(out, 1, 28, 4), event(7, out));
    }

    @Test
    void aTranslationWithinIpv6HasTheGeneralEvents() throws IOException {
        start(Snat.to("2001:db8:1::1"));
        send("lan", Frame.udp("[fd00::5]:40000", "[2001:db8::7]:53"));

        String out = "[fd00::5]:40000 > [2001:db8::7]:53 as [2001:db8:1::1]:40000 > [2001:db8::7]:53";
        assertThat(exported()).containsExactly(event(1, out), flow(out, 1, 48, 4), event(2, out));
    }

    @Test
    void aSessionThatBeganOutsideStillHasTheInsideHostAsItsSource() throws IOException {
        start(decision -> decision.setDestination(Endpoint.of(HOST)));
        send("wan", ANSWER);

        assertThat(exported()).containsExactly(event(4, OUT), flow(BACK, 1, 100, 4), event(5, OUT));
        assertThat(records().get(0).number(229)).isEqualTo(2);
    }

    @Test
    void aConnectionThatWasFirstSeenAtItsSynAckHasItsTranslationTheRightWayRound() throws IOException {
        start(decision -> decision.setSource(Endpoint.of(OUTSIDE)));
        send("lan", Frame.tcp(HOST, SERVER).flags("SA"));

        assertThat(exported()).containsExactly(event(4, OUT), flow(OUT, 1, 40, 4), event(5, OUT));
    }

    @Test
    void aNewTranslationEndsOneSessionAndBeginsAnotherAndEachHasItsOwnPackets() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        send("lan", REQUEST);
        engine.port("lan").replace(Snat.to("203.0.113.2"));
        send("lan", REQUEST);

        String moved = OUT.replace("113.1", "113.2");
        assertThat(exported())
                .containsExactly(
                        event(4, OUT),
                        flow(OUT, 2, 56, 4),
                        event(5, OUT),
                        event(4, moved),
                        flow(moved, 1, 28, 4),
                        event(5, moved));
    }

    @Test
    void aBlockIsAllocatedAndFreed() throws IOException {
        start(Snat.to("203.0.113.1").ports(40000, 40063).block(64));
        send("lan", REQUEST);
        pass(1);
        pass(121);

        String block = "10.0.0.5 has 203.0.113.1:40000-40063";
        assertThat(exported()).containsSubsequence(event(16, block), event(4, OUT), event(17, block));
    }

    private static long seconds(Ipfix.Data record, int element) {
        return record.number(element) / 1000 - START_SECONDS;
    }
}
