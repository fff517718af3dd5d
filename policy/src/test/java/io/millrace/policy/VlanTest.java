package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A port's own tag. */
class VlanTest extends Gateway {
    private static final Frame CALL = Frame.udp("198.51.100.9:1", CLIENT);
    private static final Frame ANSWER = Frame.udp(CLIENT, "198.51.100.9:1");

    @ParameterizedTest
    @EnumSource
    void itComesOffOnArrivalAndGoesOnAtLeavingWhicheverSideBegan(KeyProfile profile) {
        start(builder().keyProfile(profile).port(tagged("lan", 30)));
        for (int i = 0; i < 3; i++) {
            out(REQUEST.vlans(30)).leavesAs("wan", REQUEST);
            in(REPLY).leavesAs("lan", REPLY.vlans(30));
            in(CALL).leavesAs("lan", CALL.vlans(30));
            out(ANSWER.vlans(30)).leavesAs("wan", ANSWER);
        }
        assertThat(open()).isEqualTo(2);
    }

    @Test
    void aFrameWithoutItIsDroppedEvenInALiveConnection() {
        start(builder().port(tagged("lan", 30)));
        out(REQUEST.vlans(30));

        out(REQUEST).isDropped(DropReason.WRONG_VLAN);
        out(REQUEST.vlans(31)).isDropped(DropReason.WRONG_VLAN);
        out(REQUEST.vlans(31, 30)).isDropped(DropReason.WRONG_VLAN);
        out(Frame.arp()).isDropped(DropReason.WRONG_VLAN);
    }

    @Test
    void theLayersSeeOnlyTheTagsInsideIt() {
        Layer filter = Acl.builder()
                .out(Acl.Action.DENY, Match.any().vlan(8, 30))
                .in(Acl.Action.DENY, Match.any())
                .build();
        start(builder().port(tagged("lan", 30, filter)));

        out(REQUEST.vlans(30, 7)).leavesAs("wan", REQUEST.vlans(7));
        in(REPLY.vlans(7)).leavesAs("lan", REPLY.vlans(30, 7));
        out(REQUEST.vlans(30, 8)).isDropped(DropReason.DENIED);
    }

    @Test
    void theUplinkAndEachPortOfANetworkHaveTheirOwn() {
        start(builder()
                .uplink("wan", 10)
                .port(tagged("lan", 30, Snat.to(POOL).match(Match.any().dst("198.51.100.0/24")))
                        .network("site")
                        .owns(Match.any().dst("10.0.0.0/24")))
                .port(tagged("guest", 40).network("site").owns(Match.any().dst("10.2.0.0/24"))));
        Frame across = Frame.udp(CLIENT, "10.2.0.5:1");
        Frame back = Frame.udp("10.2.0.5:1", CLIENT);
        Frame reply = Frame.udp(SERVER, POOL + ":40000");

        out(across.vlans(30)).leavesAs("guest", across.vlans(40));
        send("guest", back.vlans(40).bytes()).leavesAs("lan", back.vlans(30));
        out(REQUEST.vlans(30))
                .leavesAs("wan", Frame.udp(POOL + ":40000", SERVER).vlans(10));
        in(reply.vlans(10)).leavesAs("lan", REPLY.vlans(30));
        assertThat(in(reply).outcome()).isIn("wrong-vlan", "no-owner");
    }

    @Test
    void errorsHairpinsAndCopiesLeaveTagged() {
        start(builder()
                .port(tagged(
                        "lan",
                        30,
                        Mirror.to("tap").match(Match.any().dstPort(9)),
                        Snat.to(POOL),
                        Route.of("02:00:00:00:01:01", "02:00:00:00:01:fe").address("10.0.0.1")))
                .port(tagged("tap", 50).owns(Match.any().dst("192.0.2.99"))));

        out(REQUEST.vlans(30).ttl(1));
        assertThat(poll().get(0).leaves("lan").vlans()).containsExactly(30);

        out(Frame.udp(CLIENT, POOL + ":5000").vlans(30));
        Dissection turned =
                out(Frame.udp("10.0.0.6:5000", POOL + ":40000").vlans(30)).leaves("lan");
        assertThat(turned.vlans()).containsExactly(30);
        assertThat(turned.destination()).isEqualTo(CLIENT);

        out(Frame.udp(CLIENT, "198.51.100.7:9").vlans(30));
        poll().get(0).leavesAs("tap", Frame.udp(CLIENT, "198.51.100.7:9").vlans(50));
    }

    @Test
    void aNewTagTakesEffectOnOpenConnections() {
        start(builder().port(tagged("lan", 30)));
        out(REQUEST.vlans(30));
        in(CALL);

        engine.port("lan").replace(tagged("lan", 31));

        out(REQUEST.vlans(30)).isDropped(DropReason.WRONG_VLAN);
        in(CALL).leavesAs("lan", CALL.vlans(31));
    }

    @Test
    void aReservedIdOrABareIpLinkIsRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> tagged("lan", 4095));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> tagged("lan", 30).link(Link.IP))
                .withMessageContaining("Ethernet");
    }

    private static PortPolicy tagged(String name, int vlan, Layer... layers) {
        return PortPolicy.named(name).vlan(vlan).layers(layers);
    }
}
