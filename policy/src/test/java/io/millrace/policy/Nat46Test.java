package io.millrace.policy;

import static io.millrace.policy.Overlay.HOST;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.testkit.Frame.icmpError;
import static io.millrace.testkit.Frame.ping;
import static io.millrace.testkit.Frame.pong;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class Nat46Test {
    private static final String HOST_AS_6 = "[2001:db8:46::5]:40000";
    private static final String REMOTE = "192.0.2.33:5000";
    private static final String REMOTE_AS_6 = "[2001:db8:64::c000:221]:5000";
    private static final Frame OUT = udp(HOST, REMOTE).payload("data");
    private static final Frame OUT_AS_6 = udp(HOST_AS_6, REMOTE_AS_6).payload("data");
    private static final Frame IN = udp(REMOTE_AS_6, HOST_AS_6).payload("data");
    private static final Frame IN_AS_4 = udp(REMOTE, HOST).payload("data");

    @RegisterExtension
    final Border border = new Border();

    @ParameterizedTest
    @CsvSource({ // RFC 6052, 2.4
        "2001:db8::/32, 2001:db8:c000:221::",
        "2001:db8:100::/40, 2001:db8:1c0:2:21::",
        "2001:db8:122::/48, 2001:db8:122:c000:2:2100::",
        "2001:db8:122:300::/56, 2001:db8:122:3c0:0:221::",
        "2001:db8:122:344::/64, 2001:db8:122:344:c0:2:2100::",
        "2001:db8:122:344::/96, 2001:db8:122:344::c000:221"
    })
    void eitherSideMayBeginUnderEveryPrefixLength(String prefix, String embedded) {
        border.start(nat46(prefix).build());
        String far = "[" + embedded + "]:5000";
        border.out(OUT).is("wan", udp(HOST_AS_6, far).payload("data").ttl(63));
        arrivesAs(udp(far, HOST_AS_6), udp(REMOTE, HOST).ttl(63));
        arrivesAs(tcp(far, HOST_AS_6).flags("S"), tcp(REMOTE, HOST).flags("S").ttl(63));
        border.out(tcp(HOST, REMOTE).flags("SA").ack(1))
                .is("wan", tcp(HOST_AS_6, far).flags("SA").ack(1).ttl(63));
        assertThat(border.counters().connectionsCreated()).isEqualTo(2);
    }

    @Test
    void echoAndOtherProtocolsCross() {
        border.start(nat46().build());
        border.out(ping(HOST, REMOTE).payload(5))
                .is("wan", ping(HOST_AS_6, REMOTE_AS_6).payload(5).ttl(63));
        arrivesAs(pong(REMOTE_AS_6, HOST_AS_6), pong(REMOTE, HOST).ttl(63));
        arrivesAs(ping(REMOTE_AS_6, HOST_AS_6), ping(REMOTE, HOST).ttl(63));
        border.out(pong(HOST, REMOTE)).is("wan", pong(HOST_AS_6, REMOTE_AS_6).ttl(63));
        border.out(Frame.ip(HOST, REMOTE, 50).payload(9))
                .is("wan", Frame.ip(HOST_AS_6, REMOTE_AS_6, 50).payload(9).ttl(63));
        assertThat(border.counters().connectionsCreated()).isEqualTo(3);
    }

    @Test
    void unmappedAndHalfMatchingPacketsAreRefusedAndNativeOnesPass() {
        border.start(nat46().address("10.0.0.1", "2001:db8:46::1").build());
        for (Frame unmapped :
                List.of(udp("10.0.0.6:1", REMOTE), tcp("10.0.0.6:1", REMOTE), ping("10.0.0.6:1", REMOTE))) {
            assertThat(border.out(unmapped).answer("lan", unmapped)).isEqualTo("10.0.0.1 3/13 0");
        }
        for (Frame half : List.of(udp(REMOTE_AS_6, "[2001:db8:46::6]:1"), udp("[2001:db8:7::7]:1", HOST_AS_6))) {
            assertThat(border.in(half).answer("wan", half)).isEqualTo("2001:db8:46::1 1/1 0");
        }
        border.in(ping("[2001:db8:7::7]:1", HOST_AS_6)).isDropped(DropReason.UNTRANSLATABLE);
        border.out(icmpError(HOST, REMOTE, 13, 0, 0, new byte[12])).isDropped(DropReason.UNTRANSLATABLE);
        border.in(icmpError(REMOTE_AS_6, HOST_AS_6, 135, 0, 0, new byte[16])).isDropped(DropReason.UNTRANSLATABLE);
        border.out(udp(HOST, "255.255.255.255:67")).isDropped(DropReason.MARTIAN);
        border.out(udp(HOST, "169.254.0.1:1")).isDropped(DropReason.MARTIAN);
        border.out(udp("169.254.0.1:1", REMOTE)).isDropped(DropReason.MARTIAN);
        border.in(udp("[2001:db8:64::7f00:1]:1", HOST_AS_6)).isDropped(DropReason.MARTIAN);
        border.in(udp("[fe80::1]:1", HOST_AS_6)).isDropped(DropReason.MARTIAN);
        assertThat(border.counters().connectionsCreated()).isZero();
        for (Frame other : List.of(udp("[fd00::5]:1", "[2001:db8:7::7]:1"), Frame.arp())) {
            border.out(other).is("wan", other);
            border.in(other).is("lan", other);
        }
    }

    @Test
    void theWellKnownPrefixCarriesOnlyGlobalAddressesEitherWay() {
        border.start(nat46("64:ff9b::/96").build());
        assertThat(border.out(OUT).answer("lan", OUT)).isEqualTo("192.0.2.33 3/13 0");
        border.in(udp("[64:ff9b::192.168.0.1]:1", HOST_AS_6)).isDropped(DropReason.UNTRANSLATABLE);
        Frame global = udp(HOST_AS_6, "[64:ff9b::11.0.0.1]:1");
        border.out(udp(HOST, "11.0.0.1:1")).is("wan", global.ttl(63));
        assertThat(border.in(icmpError("64:ff9b::10.0.0.1", HOST_AS_6, 3, 0, 0, global.ipBytes()))
                        .only("lan")
                        .source())
                .isEqualTo("11.0.0.1");
    }

    @Test
    void headersAreBuiltAfreshForEachPacket() {
        border.start(nat46().build());
        border.out(OUT.tos(0xb9).ipOptions(new byte[] {1, 1, 1, 1}))
                .is("wan", OUT_AS_6.tos(0xb9).ttl(63));
        border.out(OUT.noChecksum().vlans(7)).is("wan", OUT_AS_6.ttl(63).vlans(7));
        Frame routed = OUT.ipOptions(new byte[] {(byte) 131, 7, 4, 10, 0, 0, 1});
        assertThat(border.out(routed).answer("lan", routed)).isEqualTo("192.0.2.33 3/5 0");
        border.out(OUT.ttl(1)).isDropped(DropReason.TTL_EXPIRED);

        arrivesAs(
                IN.tos(0x2a).extension(0, new byte[6]).extension(60, new byte[6]),
                IN_AS_4.tos(0x2a).ttl(63));
        arrivesAs(IN.extension(43, Arrays.copyOf(new byte[] {4, 0}, 22)), IN_AS_4.ttl(63));
        routed = IN.extension(43, Arrays.copyOf(new byte[] {4, 1}, 22));
        assertThat(border.in(routed).answer("wan", routed)).isEqualTo("2001:db8:46::5 4/0 43");
        arrivesAs(IN.payload(1232), IN_AS_4.payload(1232).ttl(63));
        arrivesAs(IN.payload(1233), IN_AS_4.payload(1233).ttl(63).df());
        border.in(IN.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
    }

    @Test
    void onlyFragmentsAndWhatIsSplitGetAFragmentHeader() {
        border.start(nat46().build());
        border.out(OUT.payload(1232)).is("wan", OUT_AS_6.payload(1232).ttl(63));
        border.out(OUT.payload(1472).df()).is("wan", OUT_AS_6.payload(1472).ttl(63));
        List<byte[]> split = OUT_AS_6.payload(1233).ttl(63).fragments(1280);
        assertThat(border.out(OUT.payload(1233)).bytesOn("wan")).containsExactlyElementsOf(split);

        List<byte[]> pieces = OUT.payload(900).id(7).fragments(620);
        List<byte[]> translated = OUT_AS_6.payload(900).id(7).ttl(63).fragments(648);
        assertThat(border.once("lan", pieces.get(1)).bytesOn("wan"))
                .as("a later fragment without its first")
                .containsExactly(translated.get(1));
        assertThat(border.once("lan", pieces.get(0), pieces.get(1)).bytesOn("wan"))
                .containsExactlyElementsOf(translated);
        Border.Outcome unsummed =
                border.from("lan", OUT.payload(900).noChecksum().fragments(620).get(0));
        assertThat(List.of(unsummed.drop(), unsummed.only("lan").icmpCode())).isEqualTo(List.of("untranslatable", 13));

        pieces = IN.payload(2000).id(0x12345678).fragments(1448);
        assertThat(border.once("wan", pieces.get(0), pieces.get(1)).bytesOn("lan"))
                .containsExactlyElementsOf(
                        IN_AS_4.payload(2000).id(0x5678).ttl(63).fragments(1420));
    }

    @Test
    void withDfTheSenderLearnsTheIpv6MtuLess20() {
        border.start(nat46().mtu(1500).build());
        border.out(OUT.payload(1452).df()).is("wan", OUT_AS_6.payload(1452).ttl(63));
        Dissection error = border.out(OUT.payload(1453).df()).only("lan");
        assertThat(List.of(error.icmpType(), error.icmpCode(), error.restOfHeader()))
                .containsExactly(3, 4, 1480);

        border.start(nat46().build(), vxlan().build());
        error = border.out(OUT.payload(1403).df()).only("lan");
        assertThat(List.of(error.restOfHeader(), error.quote().source())).isEqualTo(List.of(1430, HOST));
        assertThat(border.out(OUT.payload(1472)).on("wan")).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({"9000, 1500, 1480", "1400, 1420, 1380"})
    void aTranslatedTooBigPromisesNoMoreThanTheMtu(int reported, int asIpv6, int asIpv4) {
        border.start(nat46().mtu(1500).build());

        Frame outward = icmpError(HOST, REMOTE, 3, 4, reported, IN_AS_4.ipBytes());
        Frame inward = icmpError(REMOTE_AS_6, HOST_AS_6, 2, 0, reported, OUT_AS_6.ipBytes());

        assertThat(border.out(outward).only("wan").restOfHeader()).isEqualTo(asIpv6);
        assertThat(border.in(inward).only("lan").restOfHeader()).isEqualTo(asIpv4);
    }

    @Test
    void errorsGoToIpv6ByTheTableWithOrWithoutAConnection() {
        int[][] table = { // type, code and rest; then the same in ICMPv6, if there is an equivalent
            {3, 0, 0, 1, 0, 0},
            {3, 1, 0, 1, 0, 0},
            {3, 5, 0, 1, 0, 0},
            {3, 6, 0, 1, 0, 0},
            {3, 7, 0, 1, 0, 0},
            {3, 8, 0, 1, 0, 0},
            {3, 11, 0, 1, 0, 0},
            {3, 12, 0, 1, 0, 0},
            {3, 9, 0, 1, 1, 0},
            {3, 10, 0, 1, 1, 0},
            {3, 13, 0, 1, 1, 0},
            {3, 15, 0, 1, 1, 0},
            {3, 3, 0, 1, 4, 0},
            {3, 2, 0, 4, 1, 6},
            {3, 4, 1400, 2, 0, 1420},
            {3, 4, 576, 2, 0, 1280},
            {11, 0, 0, 3, 0, 0},
            {11, 1, 0, 3, 1, 0},
            {12, 0, 8 << 24, 4, 0, 7},
            {12, 2, 16 << 24, 4, 0, 24},
            {12, 0, 4 << 24},
            {12, 1, 0},
            {3, 14, 0}
        };
        border.start(nat46().build());
        for (int connections = 0; connections < 2; connections++) {
            for (int[] row : table) {
                Border.Outcome outcome = border.out(icmpError(
                        HOST, REMOTE, row[0], row[1], row[2], IN_AS_4.ttl(9).ipBytes()));
                if (row.length == 3) {
                    outcome.isDropped(DropReason.UNTRANSLATABLE);
                } else {
                    outcome.is(
                            "wan",
                            icmpError(
                                            HOST_AS_6,
                                            REMOTE_AS_6,
                                            row[3],
                                            row[4],
                                            row[5],
                                            IN.ttl(9).ipBytes())
                                    .ttl(63));
                }
            }
            assertThat(border.counters().connectionsCreated()).isEqualTo(connections);
            border.in(IN);
        }
    }

    @Test
    void errorsGoToIpv4ByTheTableWithOrWithoutAConnection() {
        int[][] table = {
            {1, 0, 0, 3, 1, 0},
            {1, 2, 0, 3, 1, 0},
            {1, 3, 0, 3, 1, 0},
            {1, 1, 0, 3, 10, 0},
            {1, 4, 0, 3, 3, 0},
            {2, 0, 1400, 3, 4, 1380},
            {3, 0, 0, 11, 0, 0},
            {3, 1, 0, 11, 1, 0},
            {4, 0, 7, 12, 0, 8 << 24},
            {4, 1, 6, 3, 2, 0},
            {4, 0, 2},
            {4, 2, 0},
            {1, 5, 0}
        };
        border.start(nat46().build());
        for (int connections = 0; connections < 2; connections++) {
            for (int[] row : table) {
                Border.Outcome outcome = border.in(icmpError(
                        REMOTE_AS_6,
                        HOST_AS_6,
                        row[0],
                        row[1],
                        row[2],
                        OUT_AS_6.ttl(9).ipBytes()));
                if (row.length == 3) {
                    outcome.isDropped(DropReason.UNTRANSLATABLE);
                } else {
                    Dissection sent = outcome.only("lan");
                    byte[] quote = OUT.ttl(9).id(sent.quote().id()).ipBytes();
                    outcome.is(
                            "lan",
                            icmpError(REMOTE, HOST, row[3], row[4], row[5], quote)
                                    .ttl(63)
                                    .id(sent.id()));
                }
            }
            assertThat(border.counters().connectionsCreated()).isEqualTo(connections);
            border.out(OUT);
        }
    }

    @Test
    void aRouterKeepsItsAddressOnlyIfThePrefixHoldsIt() {
        border.start(nat46().build(), vxlan().build());
        for (String[] router :
                new String[][] {{"2001:db8:64::c000:2fe", "192.0.2.254"}, {"2001:db8:7::fe", "192.0.2.33"}}) {
            Dissection sent = border.in(fromPeer(icmpError(router[0], HOST_AS_6, 3, 0, 0, OUT_AS_6.ipBytes())))
                    .only("lan");
            assertThat(List.of(sent.source(), sent.quote().destination())).containsExactly(router[1], REMOTE);
        }
        Dissection sent = border.out(icmpError("10.0.0.1", REMOTE, 11, 0, 0, IN_AS_4.ipBytes()))
                .only("wan");
        assertThat(sent.inner().source()).isEqualTo("2001:db8:46::5");
    }

    @Test
    void aMappedRouterInsideKeepsItsAddressWithOrWithoutAConnection() {
        border.start(nat46().map("10.0.0.1", "2001:db8:46::1")
                .map("10.0.0.9", "2001:db8:46::9")
                .build());
        for (int connections = 0; connections < 2; connections++) {
            for (String[] router : new String[][] {
                {"10.0.0.1", "2001:db8:46::1"},
                {"10.0.0.9", "2001:db8:46::9"},
                {"10.0.0.2", HOST_AS_6},
                {"169.254.0.1", HOST_AS_6}
            }) {
                border.out(icmpError(router[0], REMOTE, 11, 0, 0, IN_AS_4.ipBytes()))
                        .is(
                                "wan",
                                icmpError(router[1], REMOTE_AS_6, 3, 0, 0, IN.ipBytes())
                                        .ttl(63));
            }
            border.in(IN);
        }
    }

    @Test
    void aRouterOutsideIsNotShownAsAMartian() {
        border.start(nat46().build());
        assertThat(border.in(icmpError("2001:db8:64::7f00:1", HOST_AS_6, 3, 0, 0, OUT_AS_6.ipBytes()))
                        .only("lan")
                        .source())
                .isEqualTo("192.0.2.33");
    }

    @Test
    void tooBigComesFromTheTranslatorsAddressAndALongErrorIsCut() {
        border.start(nat46().mtu(1500).address("10.0.0.1").build());
        Frame large = OUT.payload(1453).df();
        assertThat(border.out(large).answer("lan", large)).isEqualTo("10.0.0.1 3/4 1480");
        byte[] quote = Arrays.copyOf(IN.payload(1444).ipBytes(), 1232);
        border.out(icmpError(HOST, REMOTE, 3, 3, 0, IN_AS_4.payload(1444).ipBytes())
                        .df())
                .is("wan", icmpError(HOST_AS_6, REMOTE_AS_6, 1, 4, 0, quote).ttl(63));
    }

    @Test
    void anErrorThatIsNotForItsQuotesSenderOrThatQuotesAnErrorIsDropped() {
        border.start(nat46().build());
        border.out(icmpError(HOST, "192.0.2.34", 3, 3, 0, IN_AS_4.ipBytes())).isDropped(DropReason.BAD_ICMP_ERROR);
        byte[] error = icmpError(REMOTE, HOST, 3, 3, 0, OUT.ipBytes()).ipBytes();
        border.out(icmpError(HOST, REMOTE, 3, 3, 0, error)).isDropped(DropReason.UNTRANSLATABLE);
    }

    @Test
    void beforeNat64ItMakes464xlat() {
        border.start(nat46().build(), Nat64.of("2001:db8:64::/96", "203.0.113.1"));
        Dissection sent = border.out(OUT).only("wan");
        assertThat(List.of(sent.source(), sent.destination())).containsExactly("203.0.113.1:40000", REMOTE);
        arrivesAs(udp(REMOTE, "203.0.113.1:40000").payload("data"), IN_AS_4.ttl(62));
    }

    @Test
    void aMapIsOneToOneFromIpv4() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> nat46().map("10.0.0.5", "fd00::1"))
                .withMessageContaining("one to one");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> nat46().map("10.0.0.6", "2001:db8:46::5"))
                .withMessageContaining("paired with 10.0.0.5");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> nat46().map("fd00::1", "10.0.0.6"))
                .withMessageContaining("from an IPv4 address");
    }

    /** But for the id, which the translator chooses. */
    private void arrivesAs(Frame inbound, Frame expected) {
        Border.Outcome outcome = border.in(inbound);
        outcome.is("lan", expected.id(outcome.only("lan").id()));
    }

    private static Nat46.Builder nat46() {
        return nat46("2001:db8:64::/96");
    }

    private static Nat46.Builder nat46(String prefix) {
        return Nat46.builder(prefix).map("10.0.0.5", "2001:db8:46::5");
    }
}
