package io.millrace.policy;

import static io.millrace.engine.NatPool.Filtering.ENDPOINT_INDEPENDENT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Endpoint-independent filtering (RFC 4787, REQ-8). */
class FilteringTest extends Gateway {
    private static final Snat OPEN = Snat.to(POOL).filtering(ENDPOINT_INDEPENDENT);
    private static final String OUTSIDE = POOL + ":40000";
    private static final String STRANGER = "192.0.2.9:7";
    private static final Frame CALL = Frame.udp(STRANGER, OUTSIDE);
    private static final Frame DELIVERED = Frame.udp(STRANGER, CLIENT);

    @Test
    void anyoneMaySendToALeasedPortInItsOwnProtocolAndTags() {
        start(OPEN);
        in(CALL).isDropped(DropReason.NO_CONNECTION);
        out(REQUEST).leaves("wan");
        out(Frame.ping("10.0.0.5:40000", "198.51.100.7")).leaves("wan");

        in(CALL).leavesAs("lan", DELIVERED);
        out(Frame.udp(CLIENT, STRANGER)).leavesAs("wan", Frame.udp(OUTSIDE, STRANGER));
        in(Frame.udp(STRANGER, POOL + ":40001")).isDropped(DropReason.NO_CONNECTION);
        in(Frame.tcp(STRANGER, OUTSIDE).flags("S")).isDropped(DropReason.NO_CONNECTION);
        in(Frame.pong("192.0.2.9", OUTSIDE)).isDropped(DropReason.NO_CONNECTION);
        in(CALL.vlans(7)).isDropped(DropReason.NO_CONNECTION);
        in(Frame.udp("192.0.2.9:8", CLIENT)).isDropped(DropReason.HIDDEN_ADDRESS);
    }

    @Test
    void itServesTcpAndIpv6() {
        start(Snat.to("2001:db8::1").filtering(ENDPOINT_INDEPENDENT));
        out(Frame.tcp("[fd00::5]:4000", "[2001:db8:7::7]:80").flags("S").vlans(7))
                .leaves("wan");

        in(Frame.tcp("[2001:db8:9::9]:1", "[2001:db8::1]:4000").flags("S").vlans(7))
                .leavesAs(
                        "lan",
                        Frame.tcp("[2001:db8:9::9]:1", "[fd00::5]:4000")
                                .flags("S")
                                .vlans(7));
    }

    @Test
    void aLeaseLastsUntilItsLastConnectionEndsWhoeverBeganIt() {
        start(OPEN);
        out(REQUEST).leaves("wan");
        pass(100);
        in(CALL).leaves("lan");
        pass(100);
        poll();

        assertThat(open()).isEqualTo(1);
        assertThat(out(Frame.udp("10.0.0.6:40000", SERVER)).leaves("wan").source())
                .isNotEqualTo(OUTSIDE);
        in(Frame.udp("192.0.2.9:8", OUTSIDE)).leaves("lan");
        pass(121);
        poll();
        in(CALL).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void aPortThatPassesToAnotherHostLeadsToThatHost() {
        start(OPEN.ports(40_000, 40_000));
        out(REQUEST).leaves("wan");
        pass(121);
        poll();

        out(Frame.udp("10.0.0.6:1", SERVER)).leaves("wan");

        in(CALL).leavesAs("lan", Frame.udp(STRANGER, "10.0.0.6:1"));
    }

    @Test
    void aFilterAboveStillDecides() {
        start(Acl.denyIn(), OPEN);
        confirm(CLIENT);

        in(CALL).isDropped(DropReason.DENIED);
    }

    @Test
    void hostsReachEachOtherAtTheirOutsidePortsAlsoAcrossPortsThatShareThePool() {
        start(builder()
                .port(PortPolicy.named("guest").owns(Match.any().dst(POOL)).layers(OPEN))
                .port("lan", OPEN));
        out(REQUEST).leaves("wan");

        for (String port : List.of("lan", "guest")) {
            Dissection arrived =
                    send(port, Frame.udp("10.0.0.6:5000", OUTSIDE).bytes()).leaves("lan");
            assertThat(arrived.destination()).isEqualTo(CLIENT);
            assertThat(host(arrived.source())).isEqualTo(POOL);
            out(Frame.udp(CLIENT, arrived.source())).leavesAs(port, Frame.udp(OUTSIDE, "10.0.0.6:5000"));
        }
        in(CALL).leavesAs("lan", DELIVERED);
        in(CALL.macs("02:00:00:00:00:07", "02:00:00:00:00:08")).leaves("lan");
    }

    @Test
    void aStrangersFragmentsAndErrorsFollow() {
        start(OPEN);
        out(REQUEST).leaves("wan");
        List<byte[]> pieces = CALL.payload(100).fragments(68);

        assertThat(send("wan", pieces.get(1)).outcome()).isEqualTo(Verdict.HOLD.name());
        assertThat(send("wan", pieces.get(0)).outcome()).isEqualTo("lan");
        assertThat(poll()).extracting(Fate::outcome).containsExactly("lan");
        Dissection error = out(Frame.icmpError("10.0.0.5", "192.0.2.9", 3, 3, 0, DELIVERED.ipBytes()))
                .leaves("wan");
        assertThat(error.quote().destination()).isEqualTo(OUTSIDE);
    }

    @Test
    void aReloadOpensPortsAsTheyAreUsedAndClosesThemAtOnce() {
        start(Snat.to(POOL));
        confirm(CLIENT);

        replace(OPEN);
        out(REQUEST).leaves("wan");
        in(CALL).leaves("lan");
        replace(OPEN.portsPerSource(9));
        in(CALL).leavesAs("lan", DELIVERED);
        replace(Snat.to(POOL));
        in(CALL).isDropped(DropReason.NO_CONNECTION);
        assertThat(confirm(CLIENT)).isEqualTo(OUTSIDE);
    }

    @Test
    void anExplanationShowsTheHostAndHoldsNothing() {
        start(OPEN);
        out(REQUEST).leaves("wan");

        assertThat(worker.explain(engine.port("wan"), CALL.buffer(), now).result())
                .isEqualTo(DELIVERED.bytes());
        pass(121);
        poll();
        in(CALL).isDropped(DropReason.NO_CONNECTION);
    }

    @Test
    void portsStayOpenAsTheEngineGrows() {
        start(builder().maxConnections(8).port("lan", OPEN));
        out(REQUEST).leaves("wan");

        engine.grow(4000);

        for (int n = 0; n < 1000; n++) {
            String outside = out(Frame.udp(client(n), SERVER)).leaves("wan").source();
            in(Frame.udp(STRANGER, outside)).leavesAs("lan", Frame.udp(STRANGER, client(n)));
        }
        in(CALL).leavesAs("lan", DELIVERED);
    }
}
