package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Address;
import io.millrace.engine.Explanation;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.policy.internal.link.LinkProfile;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BranchTest extends Gateway {
    private static final String NEAR = "10.0.1.7:5000";
    private static final String PUBLIC = "203.0.113.11";
    private static final Nat NAT = Nat.builder().map("10.0.0.5", PUBLIC).build();
    private static final Tunnel OVERLAY = Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1")
            .macs("02:00:00:00:01:01", "02:00:00:00:01:fe")
            .peer("10.0.0.0/16", "192.0.2.2")
            .flood("192.0.2.2")
            .build();
    private static final Branch CLOUD = Branch.builder()
            .on("0.0.0.0/0", NAT)
            .on("10.0.0.0/16", OVERLAY)
            .on("10.0.9.0/24", Acl.denyAll(), OVERLAY)
            .on("2001:db8::/32")
            .build();

    @Test
    void theLongestPrefixOfTheDestinationChoosesOutward() {
        start(CLOUD);

        assertThat(out(Frame.udp(CLIENT, NEAR)).leaves("wan").tunnelId()).isEqualTo(100);
        assertThat(confirm(CLIENT)).isEqualTo(PUBLIC + ":40000");
        out(Frame.udp(CLIENT, "10.0.9.7:1")).isDropped(DropReason.DENIED);
        out(Frame.udp("[fd00::5]:1", "[2001:db8::7]:1")).leaves("wan");
        out(Frame.udp("[fd00::5]:1", "[2001:db9::7]:1")).isDropped(DropReason.NO_BRANCH);
    }

    @Test
    void theInnermostSourceChoosesInwardAndItsLayersAreCrossedBackward() {
        start(CLOUD);

        in(fromPeer(Frame.udp(NEAR, CLIENT))).leavesAs("lan", Frame.udp(NEAR, CLIENT));
        in(fromPeer(Frame.udp("10.0.9.7:1", CLIENT))).isDropped(DropReason.DENIED);
        in(Frame.udp(SERVER, PUBLIC + ":22")).leavesAs("lan", Frame.udp(SERVER, "10.0.0.5:22"));
        in(Frame.udp(NEAR, PUBLIC + ":22")).isDropped(DropReason.WRONG_TUNNEL);
    }

    @Test
    void arpTakesTheFirstTunnelAndWithoutOneIsDropped() {
        start(CLOUD);

        assertThat(out(Frame.arp()).leaves("wan").tunnelId()).isEqualTo(100);
        in(fromPeer(Frame.arp())).leaves("lan");
        replace(Branch.builder().on("0.0.0.0/0", NAT).build());
        out(Frame.arp()).isDropped(DropReason.NO_BRANCH);
    }

    @Test
    void aStrayErrorGoesByWhatItQuotes() {
        start(CLOUD);
        byte[] sent = Frame.udp(PUBLIC + ":1", SERVER).ipBytes();

        assertThat(in(Frame.icmpError("10.0.0.254", PUBLIC, 11, 0, 0, sent))
                        .leaves("lan")
                        .destination())
                .isEqualTo("10.0.0.5");
    }

    @Test
    void aNewLongerPrefixTakesOverItsConnections() {
        start(Branch.builder().on("0.0.0.0/0", NAT).build());
        confirm(CLIENT);

        replace(Branch.builder()
                .on("0.0.0.0/0", NAT)
                .on("198.51.100.0/24", Snat.to(POOL))
                .build());

        assertThat(confirm(CLIENT)).isEqualTo(POOL + ":40000");
        assertThat(open()).isEqualTo(1);
    }

    @Test
    void eachPrefixHasItsOwnMeterWhichOutlivesAReload() {
        Meter meter = Meter.out(8000, 1500);
        start(Branch.builder()
                .on("198.51.100.7", meter)
                .on("198.51.100.8", meter)
                .build());

        out(REQUEST.payload(1000)).leaves("wan");
        out(Frame.udp(CLIENT, "198.51.100.8:80").payload(1000)).leaves("wan");
        replace(Branch.builder().on("198.51.100.7", meter).build());
        out(REQUEST.payload(1000)).isDropped(DropReason.METERED);
    }

    @Test
    void aRejectionDoesNotShowWhatTheChosenLayersHide() {
        Acl rejecting = Acl.builder().in(Acl.Action.REJECT, Match.any()).build();
        start(Branch.builder().on("0.0.0.0/0", NAT).on("192.0.2.0/24").build(), rejecting);

        in(REPLY).isDropped(DropReason.HIDDEN_ADDRESS);
        in(Frame.udp("192.0.2.9:1", CLIENT)).isDropped(DropReason.REJECTED);
    }

    @Test
    void aChosenLayerSeesThePortAsIfItStoodThere() {
        List<Object> seen = new ArrayList<>();
        Layer spy = decision -> {
            seen.clear();
            seen.add(decision.position());
            seen.addAll(decision.portTraits());
        };
        Branch inner = Branch.builder().on("0.0.0.0/0", Acl.denyIn(), spy, NAT).build();
        Snat snat = Snat.to(POOL);
        start(
                Acl.denyIn(),
                Branch.builder().on("0.0.0.0/0", Acl.denyIn(), inner, snat).build(),
                Acl.denyIn());

        out(REQUEST).leaves("wan");

        Traits acl = Traits.TRANSPARENT;
        assertThat(seen).containsExactly(3, acl, acl, acl, Traits.UNKNOWN, NAT.traits(), snat.traits(), acl);
    }

    @Test
    void anExplanationNamesThePrefixAndEachOfItsLayers() {
        start(Acl.denyIn(), CLOUD);

        assertThat(rulings(Frame.udp(CLIENT, "10.0.9.7:1")))
                .containsExactly(
                        "lan out, layer 1 (acl): passes it",
                        "lan out, layer 2 (branch 10.0.9.0/24, layer 1: acl), rule 1: drops it, as denied");
        assertThat(rulings(Frame.udp("[fd00::5]:1", "[2001:db8::7]:1")))
                .endsWith("lan out, layer 2 (branch 2001:db8::/32): passes it");
        assertThat(rulings(Frame.udp("[fd00::5]:1", "[2001:db9::7]:1")))
                .endsWith("lan out, layer 2 (branch): drops it, as no-branch");
    }

    @Test
    void aChosenLayerThatThrowsFailsOnlyItsPacket() {
        Layer broken = decision -> {
            throw new IllegalStateException("broken");
        };
        Branch branch =
                Branch.builder().on("10.0.0.0/8", broken).on("0.0.0.0/0", NAT).build();
        start(builder().onError(error -> {}).port("lan", branch));

        for (int i = 0; i < 10; i++) {
            out(Frame.udp(CLIENT, NEAR)).isDropped(DropReason.LAYER_FAILED);
        }
        out(REQUEST).leaves("wan");
    }

    @Test
    void theUplinkKnowsItByItsTunnelsAndByTheAddressesBesideThem() {
        Branch branch = Branch.builder()
                .on("0.0.0.0/0", NAT)
                .on("10.0.0.0/8", Snat.to("10.9.9.9"), OVERLAY)
                .build();

        assertThat(new LinkProfile(PortPolicy.named("vm").layers(branch)).outsideAddresses)
                .containsExactlyInAnyOrder(Prefix.of(PUBLIC), Prefix.of("192.0.2.1"));
    }

    @Test
    void aPoolAboveItIsKnownToTheUplinkUnlessEveryPrefixIsTunnelled() {
        Layer pool = Snat.to("203.0.113.7");
        Branch some = Branch.builder().on("0.0.0.0/0").on("10.0.0.0/8", OVERLAY).build();
        Branch nested = Branch.builder().on("0.0.0.0/0", some).build();
        Branch all = Branch.builder().on("0.0.0.0/0", some, OVERLAY).build();

        for (Branch branch : List.of(some, nested)) {
            assertThat(new LinkProfile(PortPolicy.named("vm").layers(pool, branch)).outsideAddresses)
                    .containsExactlyInAnyOrder(Prefix.of("203.0.113.7"), Prefix.of("192.0.2.1"));
        }
        assertThat(new LinkProfile(PortPolicy.named("vm").layers(pool, all)).outsideAddresses)
                .containsExactly(Prefix.of("192.0.2.1"));
    }

    @Test
    void aRouteBesideATunnelHasItsGatewayFound() {
        Route route = Route.via("02:00:00:00:01:01", "203.0.113.254");
        Branch branch = Branch.builder()
                .on("0.0.0.0/0", NAT, route)
                .on("10.0.0.0/8", OVERLAY)
                .build();

        assertThat(new LinkProfile(PortPolicy.named("vm").layers(branch)).gateways)
                .containsExactly(Address.of("203.0.113.254"));
    }

    @Test
    void aRouteAboveItHasItsGatewayFoundForThePrefixesWithoutATunnel() {
        Route route = Route.via("02:00:00:00:00:07", "203.0.113.254");

        var profile = new LinkProfile(PortPolicy.named("vm").layers(route, CLOUD));

        assertThat(profile.gateways).containsExactly(Address.of("203.0.113.254"));
        assertThat(profile.outsideMac).isEqualTo(0x02_00_00_00_00_07L);
        assertThat(new LinkProfile(PortPolicy.named("vm").layers(route, OVERLAY)).gateways)
                .isEmpty();
    }

    @Test
    void mistakesAreRefused() {
        assertThatThrownBy(() -> Branch.builder().build()).hasMessageContaining("needs a prefix");
        assertThatThrownBy(() -> Branch.builder().on("::/0").on("0::/0")).hasMessageContaining("has a branch already");
        assertThatThrownBy(() -> nested(5)).hasMessageContaining("more than 4 deep");
        start(nested(4));
        assertThat(confirm(CLIENT)).startsWith(PUBLIC);
    }

    private static Layer nested(int depth) {
        return depth == 0
                ? NAT
                : Branch.builder().on("0.0.0.0/0", nested(depth - 1)).build();
    }

    private List<String> rulings(Frame frame) {
        Burst burst = new Burst(1).from(engine.port("lan"));
        burst.add(frame.bytes(), 0, frame.bytes().length);
        return worker.explain(burst, 0, now).rulings().stream()
                .map(Explanation.Ruling::toString)
                .toList();
    }

    private static Frame fromPeer(Frame frame) {
        return frame.inVxlan("192.0.2.2", "192.0.2.1", 100);
    }
}
