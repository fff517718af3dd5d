package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NatTest extends Gateway {
    private static final String FAR = "198.51.100.7";
    private static final Nat NAT = Nat.builder()
            .map("10.0.0.11", "203.0.113.11")
            .map("10.1.0.0/24", "192.0.2.0/24")
            .map("fd00:0:0:7::/64", "2001:db8:1::/64")
            .build();

    @ParameterizedTest
    @CsvSource({
        "10.0.0.11, 203.0.113.11, 198.51.100.7",
        "10.1.0.255, 192.0.2.255, 198.51.100.7",
        "[fd00:0:0:7:8000::5], [2001:db8:1:0:8000::5], [2001:db8:9::7]"
    })
    void eitherSideMayBeginAndASnatBelowLeavesItAlone(String inside, String outside, String far) {
        start(NAT, Snat.to(POOL));

        out(Frame.udp(inside + ":500", far + ":1")).leavesAs("wan", Frame.udp(outside + ":500", far + ":1"));
        in(Frame.udp(far + ":1", outside + ":500")).leavesAs("lan", Frame.udp(far + ":1", inside + ":500"));
        in(Frame.udp(far + ":2", outside + ":7")).leavesAs("lan", Frame.udp(far + ":2", inside + ":7"));
        out(Frame.udp(inside + ":7", far + ":2")).leavesAs("wan", Frame.udp(outside + ":7", far + ":2"));
        assertThat(confirm(CLIENT)).isEqualTo(POOL + ":40000");
    }

    @Test
    void anyProtocolIsMappedAndOtherHostsPass() {
        start(NAT);

        out(Frame.ip("10.0.0.11", FAR, 50)).leavesAs("wan", Frame.ip("203.0.113.11", FAR, 50));
        in(Frame.ip(FAR, "203.0.113.11", 50)).leavesAs("lan", Frame.ip(FAR, "10.0.0.11", 50));
        in(Frame.ping(FAR, "192.0.2.9")).leavesAs("lan", Frame.ping(FAR, "10.1.0.9"));
        out(REQUEST).leavesAs("wan", REQUEST);
        out(Frame.arp()).leaves("wan");
    }

    @Test
    void roceWorksBothWaysWhichSnatCannotDo() {
        start(NAT, Snat.to(POOL));

        for (int sequence = 0; sequence < 3; sequence++) {
            out(Frame.roce("10.0.0.11:50000", FAR, 7).seq(sequence).payload(16))
                    .leavesAs(
                            "wan",
                            Frame.roce("203.0.113.11:50000", FAR, 7)
                                    .seq(sequence)
                                    .payload(16));
            in(Frame.roce(FAR + ":50001", "203.0.113.11", 9).seq(sequence))
                    .leavesAs("lan", Frame.roce(FAR + ":50001", "10.0.0.11", 9).seq(sequence));
        }
        out(Frame.roce("10.0.0.5:50000", FAR, 7)).leaves("wan");
        in(Frame.roce(FAR + ":50001", POOL, 9)).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void theUplinkCannotCallAnInsideAddress() {
        start(NAT);

        in(Frame.udp(SERVER, "10.0.0.11:53")).isDropped(DropReason.HIDDEN_ADDRESS);
    }

    @Test
    void hostsReachEachOtherByTheirOutsideAddresses() {
        start(NAT);

        out(Frame.udp("10.0.0.11:500", "192.0.2.9:53")).leavesAs("lan", Frame.udp("203.0.113.11:500", "10.1.0.9:53"));
        out(Frame.udp("10.1.0.9:53", "203.0.113.11:500")).leavesAs("lan", Frame.udp("192.0.2.9:53", "10.0.0.11:500"));
        out(Frame.udp(CLIENT, "192.0.2.9:53")).leavesAs("lan", Frame.udp("192.0.2.0:40000", "10.1.0.9:53"));
        out(Frame.udp("10.1.0.9:53", "192.0.2.0:40000")).leavesAs("lan", Frame.udp("192.0.2.9:53", CLIENT));
    }

    @Test
    void anErrorIsTranslatedWithItsQuote() {
        start(NAT);
        Frame sent = Frame.udp("203.0.113.11:500", SERVER);

        Dissection stray = in(Frame.icmpError("198.51.100.254", "203.0.113.11", 3, 4, 1400, sent.ipBytes()))
                .leaves("lan");
        out(Frame.udp("10.0.0.11:500", SERVER)).leaves("wan");
        Dissection related = in(Frame.icmpError("198.51.100.254", "203.0.113.11", 3, 4, 1400, sent.ipBytes()))
                .leaves("lan");

        assertThat(new Dissection[] {stray, related}).allSatisfy(error -> {
            assertThat(error.destination()).isEqualTo("10.0.0.11");
            assertThat(error.quote().source()).isEqualTo("10.0.0.11:500");
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStrayErrorShowsNoInsideAddress(boolean snatNamesSources) {
        start(NAT, Snat.to(POOL).match(snatNamesSources ? Match.any().src("10.0.0.0/8") : Match.any()));

        for (String sender : new String[] {"10.0.0.11", "10.0.0.254"}) {
            byte[] call = Frame.udp(SERVER, "10.0.0.11:53").ipBytes();
            Dissection error = out(Frame.icmpError(sender, FAR, 3, 3, 0, call)).leaves("wan");
            assertThat(error.source()).isEqualTo("203.0.113.11");
            assertThat(error.quote().destination()).isEqualTo("203.0.113.11:53");
        }
        out(Frame.icmpError("10.0.0.11", FAR, 3, 3, 0, REPLY.ipBytes())).isDropped(DropReason.NO_CONNECTION);
    }

    @ParameterizedTest
    @CsvSource({
        "10.1.0.9, 203.0.113.9, overlaps 10.1.0.0/24",
        "10.0.0.0/8, 11.0.0.0/8, overlaps 10.1.0.0/24",
        "10.2.0.0/25, 192.0.2.128/25, overlaps 192.0.2.0/24",
        "10.2.0.0/24, 203.0.113.1, differ in size",
        "10.2.0.1, fd00::1, different families"
    })
    void whatIsNotOneToOneIsRefused(String inside, String outside, String cause) {
        Nat.Builder builder = Nat.builder().map("10.1.0.0/24", "192.0.2.0/24");

        assertThatThrownBy(() -> builder.map(inside, outside)).hasMessageContaining(cause);
    }
}
