package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DnatTest extends Gateway {
    private static final Match TO_POOL = Match.any().dst(POOL);
    private static final Dnat RANGE = Dnat.of(TO_POOL.proto("udp").dstPort("10000-20000"), "10.0.0.10");
    private static final Dnat SSH = Dnat.of(TO_POOL.proto("tcp").dstPort(2222), "10.0.0.11:22");
    private static final Snat SNAT = Snat.to(POOL);

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRangeKeepsItsPortsAndOnePortMayChangeAboveOrBelowASnat(boolean above) {
        start(builder()
                .port(PortPolicy.named("lan").layers(above ? List.of(RANGE, SSH, SNAT) : List.of(SNAT, RANGE, SSH))));

        for (String port : List.of(":10000", ":20000")) {
            in(Frame.udp(SERVER, POOL + port)).leavesAs("lan", Frame.udp(SERVER, "10.0.0.10" + port));
            out(Frame.udp("10.0.0.10" + port, SERVER)).leavesAs("wan", Frame.udp(POOL + port, SERVER));
        }
        in(Frame.udp(SERVER, POOL + ":20001")).isDropped(DropReason.NO_CONNECTION);
        in(syn(SERVER, POOL + ":2222")).leavesAs("lan", syn(SERVER, "10.0.0.11:22"));
        in(syn("198.51.100.8:80", "10.0.0.11:22")).isDropped(DropReason.HIDDEN_ADDRESS);
    }

    @Test
    void aServerThatSendsFirstFromAForwardedPortKeepsIt() {
        start(RANGE, SNAT.match(Match.any().not(Match.any().dst("10.0.0.0/8"))));

        for (int round = 0; round < 2; round++) {
            out(Frame.udp("10.0.0.10:10000", SERVER)).leavesAs("wan", Frame.udp(POOL + ":10000", SERVER));
            in(Frame.udp(SERVER, POOL + ":10000")).leavesAs("lan", Frame.udp(SERVER, "10.0.0.10:10000"));
        }
        assertThat(open()).isOne();
        Frame untranslated = Frame.udp("10.0.0.10:10000", "10.5.0.1:5000");
        out(untranslated).leavesAs("wan", untranslated);
        out(Frame.udp("10.0.0.5:40000", SERVER)).leavesAs("wan", Frame.udp(POOL + ":40000", SERVER));
        assertThat(out(Frame.udp("10.0.0.10:40000", SERVER)).leaves("wan").source())
                .isNotEqualTo(POOL + ":40000");
    }

    @Test
    void aForwardedPortIsNeverLeased() {
        start(RANGE, Snat.to(POOL).ports(10_000, 20_001));

        assertThat(out(Frame.udp("10.0.0.5:15000", SERVER)).leaves("wan").source())
                .isEqualTo(POOL + ":20001");
        out(Frame.udp("10.0.0.6:15000", SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        assertThat(out(syn("10.0.0.6:15000", SERVER)).leaves("wan").source()).isEqualTo(POOL + ":15000");
    }

    @Test
    void aForwardOfAWholeAddressGetsWhatAnswersNoConnection() {
        start(Dnat.of(TO_POOL, "10.0.0.10"), SNAT);

        assertThat(confirm(CLIENT)).isEqualTo(POOL + ":40000");
        in(Frame.udp(SERVER, POOL + ":53")).leavesAs("lan", Frame.udp(SERVER, "10.0.0.10:53"));
        in(Frame.ip("198.51.100.7", POOL, 50)).leavesAs("lan", Frame.ip("198.51.100.7", "10.0.0.10", 50));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHostOnThePortReachesTheForwardAndIsAnsweredFromIt(boolean withSnat) {
        start(builder().port(PortPolicy.named("lan").layers(withSnat ? List.of(RANGE, SNAT) : List.of(RANGE))));

        Dissection arrived = out(Frame.udp("10.0.0.5:15000", POOL + ":10001")).leaves("lan");

        assertThat(arrived.destination()).isEqualTo("10.0.0.10:10001");
        assertThat(host(arrived.source())).isEqualTo(POOL);
        assertThat(Endpoint.of(arrived.source()).port()).isNotIn(15_000);
        out(Frame.udp("10.0.0.10:10001", arrived.source()))
                .leavesAs("lan", Frame.udp(POOL + ":10001", "10.0.0.5:15000"));
    }

    @Test
    void aHostOnAnotherPortThatSharesThePoolReachesTheForward() {
        start(builder()
                .port(PortPolicy.named("lan").owns(TO_POOL).layers(RANGE, SNAT))
                .port("guest", SNAT));

        send("guest", Frame.udp("10.2.0.5:40000", POOL + ":10001").bytes())
                .leavesAs("lan", Frame.udp(POOL + ":40000", "10.0.0.10:10001"));
        out(Frame.udp("10.0.0.10:10001", POOL + ":40000"))
                .leavesAs("guest", Frame.udp(POOL + ":10001", "10.2.0.5:40000"));
    }

    @Test
    void aForwardWithNoAddressLeavesOutboundTrafficAlone() {
        start(Dnat.of(Match.any().proto("udp").dstPort(80), "10.0.0.10"), SNAT);

        assertThat(out(REQUEST).leaves("wan").destination()).isEqualTo(SERVER);
        in(Frame.udp(SERVER, POOL + ":80")).leavesAs("lan", Frame.udp(SERVER, "10.0.0.10:80"));
    }

    @Test
    void ipv6FragmentsAndErrorsFollowTheForward() {
        start(Dnat.of(Match.any().dst("2001:db8::1").dstPort(53), "[fd00::10]:5353"));
        Frame call = Frame.udp("[2001:db8:9::7]:999", "[2001:db8::1]:53").payload(2000);

        for (byte[] fragment : call.fragments(1280)) {
            assertThat(Dissection.of(send("wan", fragment).bytes()).destination())
                    .contains("fd00::10");
        }
        Frame delivered = Frame.udp("[2001:db8:9::7]:999", "[fd00::10]:5353");
        Dissection error = out(Frame.icmpError("fd00::10", "2001:db8:9::7", 1, 4, 0, delivered.ipBytes()))
                .leaves("wan");
        assertThat(error.source()).isEqualTo("2001:db8::1");
        assertThat(error.quote().destination()).isEqualTo("[2001:db8::1]:53");
    }

    @Test
    void aConnectionOutlivesAReloadAndEndsWithItsForward() {
        start(RANGE, SNAT);
        Frame call = Frame.udp(SERVER, POOL + ":10000");
        in(call).leaves("lan");

        replace(SSH, RANGE, SNAT);
        out(Frame.udp("10.0.0.10:10000", SERVER)).leavesAs("wan", Frame.udp(POOL + ":10000", SERVER));
        replace(SSH, SNAT);
        in(call).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void mistakesNameTheirRemedy() {
        assertThatThrownBy(() -> Dnat.of(TO_POOL, "10.0.0.1:22")).hasMessageContaining("give the match a proto");
        assertThatThrownBy(() -> Dnat.of(TO_POOL, "fd00::1")).hasMessageContaining("a layer for each family");
        assertThatThrownBy(() -> Dnat.of(TO_POOL.dstPort(1), "10.0.0.1:0")).hasMessageContaining("only the address");
    }

    private static Frame syn(String source, String destination) {
        return Frame.tcp(source, destination).flags("S");
    }
}
