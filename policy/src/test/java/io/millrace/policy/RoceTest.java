package io.millrace.policy;

import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.testkit.Frame.roce;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** {@link Border.Outcome#only} recomputes the ICRC and the UDP checksum of whatever it returns. */
class RoceTest {
    private static final String HOST = "10.0.0.5:50000";
    private static final String TARGET = "198.51.100.7";
    private static final Match QUEUE_PAIR_7 = Match.any().roceQp(7);
    /** A congestion notification from a ConnectX-4 Lx, 10.0.17.1 to 10.0.18.1. */
    private static final byte[] CNP = HexFormat.of()
            .parseHex("0200000000020200000000010800" + "45c2003c718c4000401191610a0011010a001201" + "000012b700280000"
                    + "8100ffff4000011800000000" + "00".repeat(16) + "82fd002a");

    @RegisterExtension
    final Border border = new Border();

    @Test
    void aRuleMatchesTheQueuePairOfEveryPacketOfAFlowAlsoInATunnel() {
        Acl acl = Acl.builder()
                .out(Acl.Action.DENY, QUEUE_PAIR_7)
                .in(Acl.Action.DENY, QUEUE_PAIR_7)
                .build();
        border.start(acl, vxlan().build());
        for (int round = 0; round < 2; round++) {
            border.out(roce(HOST, TARGET, 7)).isDropped(DropReason.DENIED);
            assertThat(border.out(roce(HOST, TARGET, 8)).only("wan").inner().source())
                    .isEqualTo(HOST);
            Frame inbound = roce(TARGET + ":50001", "10.0.0.5", 8);
            border.in(fromPeer(inbound)).is("lan", inbound);
            border.in(fromPeer(roce(TARGET + ":50001", "10.0.0.5", 7))).isDropped(DropReason.DENIED);
        }
    }

    @Test
    void aMirrorPicksOneQueuePairOfAFlow() {
        border.start(Mirror.to("lan").match(QUEUE_PAIR_7));
        for (int queuePair : new int[] {8, 7, 9, 7, 8}) {
            assertThat(border.out(roce(HOST, TARGET, queuePair)).on("lan")).hasSize(queuePair == 7 ? 1 : 0);
        }
    }

    @Test
    void snatRenewsTheIcrcAndAnAbsentChecksumStaysAbsent() {
        border.start(Snat.to("203.0.113.1").ports(61000, 61000));
        Frame sent = roce(HOST, TARGET, 7).payload(16);
        Frame translated = roce("203.0.113.1:61000", TARGET, 7).payload(16);
        border.out(sent).is("wan", translated);
        border.out(sent.seq(1).noChecksum()).is("wan", translated.seq(1).noChecksum());
    }

    @Test
    void translationRenewsItBothWays() {
        border.start(Nat64.of("2001:db8:64::/96", "203.0.113.1").ports(61000, 61000), vxlan().build());
        Dissection sent = border.out(
                        roce("[fd00::5]:50000", "2001:db8:64::c633:6407", 7).payload(16))
                .only("wan");
        assertThat(sent.inner().source()).isEqualTo("203.0.113.1:61000");

        border.start(Nat46.builder("2001:db8:64::/96")
                .map("10.0.0.5", "2001:db8:46::5")
                .build());
        Frame translated = roce("[2001:db8:46::5]:50000", "2001:db8:64::c633:6407", 7)
                .payload(16)
                .ttl(63);
        for (Frame frame : List.of(roce(HOST, TARGET, 7), roce(HOST, TARGET, 7).noChecksum())) {
            border.out(frame.payload(16)).is("wan", translated);
        }
        assertThat(border.in(roce("[2001:db8:64::c633:6407]:50001", "2001:db8:46::5", 7))
                        .only("lan")
                        .destination())
                .isEqualTo("10.0.0.5:4791");
    }

    @Test
    void aCapturedNotificationGetsTheIcrcThatItsNewAddressesCallFor() {
        border.start(Microcode.of("set ipv4.src 192.0.2.1\nset ipv4.dst 198.51.100.1", ""));
        assertThat(icrc(border.from("lan", CNP))).isEqualTo("7913e23c");
    }

    @Test
    void routingTunnellingAndCongestionMarksLeaveItAlone() {
        border.start(Route.of("02:00:00:00:00:0a", "02:00:00:00:00:0b", "02:00:00:00:00:0c"), vxlan().build());
        assertThat(icrc(border.from("lan", CNP))).isEqualTo("82fd002a");
        assertThat(border.in(fromPeer(roce(TARGET + ":50001", "10.0.0.5", 7).tos(2))
                                .tos(3))
                        .only("lan")
                        .tos())
                .isEqualTo(3);
    }

    private static String icrc(Border.Outcome outcome) {
        byte[] payload = outcome.only("wan").payload();
        return HexFormat.of().formatHex(payload, payload.length - 4, payload.length);
    }
}
