package io.millrace.policy;

import static io.millrace.policy.Overlay.GATEWAY_MAC;
import static io.millrace.policy.Overlay.HOST;
import static io.millrace.policy.Overlay.HOST6;
import static io.millrace.policy.Overlay.OWN_MAC;
import static io.millrace.policy.Overlay.SERVER;
import static io.millrace.policy.Overlay.SERVER6;
import static io.millrace.policy.Overlay.address;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.testkit.Frame.icmpError;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Errors that leave on the uplink show no inside address, as their source or in their quote. */
class OutwardErrorTest {
    private static final String PREFIX = "2001:db8:64::/96";
    private static final String SERVER_AS_6 = "[2001:db8:64::c633:6407]:5000";
    private static final String OUTSIDE = "203.0.113.1:40000";
    private static final String OUTSIDE6 = "[2001:db8:46::5]:40000";
    private static final Route HOP = Route.of(OWN_MAC, GATEWAY_MAC, "02:00:00:00:00:05");
    /** Global addresses, so that only their place in the policy says that they are inside. */
    private static final Route ROUTE = HOP.address("192.0.2.129", "2001:db8:1::1");

    @RegisterExtension
    final Border border = new Border();

    /** A layer, a host and a server as the inside knows them, and the same two as the outside does. */
    record Nat(Layer layer, String host, String server, String outsideHost, String outsideServer) {
        Frame inbound() {
            return udp(outsideServer, outsideHost);
        }
    }

    static Stream<Nat> nats() {
        return Stream.of(
                new Nat(Snat.to("203.0.113.1"), HOST, SERVER, OUTSIDE, SERVER),
                new Nat(Snat.to("2001:db8:46::5"), HOST6, SERVER6, OUTSIDE6, SERVER6),
                new Nat(Balancer.udp(OUTSIDE, HOST), HOST, SERVER, OUTSIDE, SERVER),
                new Nat(Balancer.udp(OUTSIDE6, HOST6), HOST6, SERVER6, OUTSIDE6, SERVER6),
                new Nat(Nat64.of(PREFIX, "203.0.113.1"), HOST6, SERVER_AS_6, OUTSIDE, SERVER),
                new Nat(nat46().build(), HOST, SERVER, OUTSIDE6, SERVER_AS_6));
    }

    @ParameterizedTest
    @MethodSource("nats")
    void aPacketThatExpiresIsAnsweredFromTheAddressThatItCalledInEitherOrder(Nat nat) {
        open(nat, nat.layer, ROUTE);
        assertShowsOnlyTheOutside(nat, border.in(nat.inbound().ttl(1)).only("wan"));

        open(nat, ROUTE, nat.layer);
        int translatorsHop = nat.server.equals(nat.outsideServer) ? 0 : 1;
        assertShowsOnlyTheOutside(
                nat, border.in(nat.inbound().ttl(1 + translatorsHop)).only("wan"));
    }

    @ParameterizedTest
    @MethodSource("nats")
    void anInsideRoutersErrorLeavesFromTheOutsideAddress(Nat nat) {
        open(nat, nat.layer, ROUTE);
        boolean v4 = nat.host.equals(HOST);
        byte[] quote = udp(nat.server, nat.host).ipBytes();
        Frame error = icmpError(v4 ? "10.0.0.254" : "fd00::fe", nat.server, v4 ? 11 : 3, 0, 0, quote);
        assertShowsOnlyTheOutside(nat, border.out(error).only("wan"));
    }

    @Test
    void aRejectionBehindABalancerComesFromTheVip() {
        Acl reject = Acl.builder().in(Acl.Action.REJECT, Match.any()).build();
        border.start(reject, Balancer.udp(OUTSIDE6, HOST6));
        Frame call = udp(SERVER6, OUTSIDE6);
        assertThat(border.in(call).answer("wan", call)).isEqualTo("2001:db8:46::5 1/1 0");
        // These headers are longer than a quote, which would keep the backend's address.
        border.in(call.extension(60, new byte[1302])).isDropped(DropReason.REJECTED);
    }

    @Test
    void aProbeThatTheNatDoesNotTranslateLearnsNothingEither() {
        border.start(Snat.to("203.0.113.1").match(Match.any().src("10.0.0.0/8")), ROUTE, vxlan().build());
        Dissection error =
                border.in(fromPeer(udp(SERVER, "192.0.2.77:1").ttl(1))).only("wan");
        assertThat(error.inner().source()).isEqualTo("192.0.2.77");
    }

    @Test
    void aPlainRouterShowsItsAddressUnlessThatAloneIsPrivate() {
        Frame toPrivate = udp(SERVER, HOST).ttl(1);
        Frame toGlobal = udp(SERVER, OUTSIDE).ttl(1);
        border.start(ROUTE);
        assertThat(border.in(toGlobal).answer("wan", toGlobal)).isEqualTo("192.0.2.129 11/0 0");
        border.start(HOP.address("10.0.0.1"));
        assertThat(border.in(toPrivate).answer("wan", toPrivate)).isEqualTo("10.0.0.1 11/0 0");
        assertThat(border.in(toGlobal).answer("wan", toGlobal)).isEqualTo("203.0.113.1 11/0 0");
    }

    @Test
    void aTranslatorDoesNotShowAPrivateAddress() {
        border.start(Nat64.of(PREFIX, "203.0.113.1").mtu(1500).address("10.0.0.1", "fd00::1"));
        border.out(udp(HOST6, SERVER_AS_6));
        for (Frame frame : List.of(
                udp(SERVER, OUTSIDE).ttl(1), udp(SERVER, OUTSIDE).payload(1472).df())) {
            assertThat(border.in(frame).answer("wan", frame)).startsWith("203.0.113.1 ");
        }
        border.start(nat46().address("10.0.0.1", "fd00::1").build());
        Frame expiring = udp(SERVER_AS_6, OUTSIDE6).ttl(1);
        assertThat(border.in(expiring).answer("wan", expiring)).isEqualTo("2001:db8:46::5 3/0 0");
    }

    @Test
    void aRouteThatNat46MapsShowsItsOutsideAddress() {
        border.start(
                HOP.address("10.0.0.1"),
                nat46().map("10.0.0.1", "2001:db8:46::1").build());
        assertThat(border.in(udp(SERVER_AS_6, OUTSIDE6).ttl(2)).only("wan").source())
                .isEqualTo("2001:db8:46::1");
    }

    private void open(Nat nat, Layer... layers) {
        border.start(layers);
        if (nat.layer instanceof Balancer) {
            border.in(nat.inbound()).only("lan");
        } else {
            border.out(udp(nat.host, nat.server)).only("wan");
        }
    }

    private static void assertShowsOnlyTheOutside(Nat nat, Dissection error) {
        assertThat(List.of(error.source(), error.quote().source(), error.quote().destination()))
                .containsExactly(address(nat.outsideHost), nat.outsideServer, nat.outsideHost);
    }

    private static Nat46.Builder nat46() {
        return Nat46.builder(PREFIX).map("10.0.0.5", "2001:db8:46::5");
    }
}
