package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Frame;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BalancerTest extends Gateway {
    private static final String VIP = "203.0.113.2:80";
    private static final String VISITOR = "198.51.100.7:50000";
    private static final String A = "10.0.0.7:8080";
    private static final String B = "10.0.0.8:8080";
    private static final String C = "10.0.0.9:8080";

    @ParameterizedTest
    @EnumSource
    void aBackendSeesTheClientsOwnAddressAndAnswersAsTheVirtualOne(KeyProfile profile) {
        start(builder()
                .keyProfile(profile)
                .port("lan", Balancer.tcp(VIP, A), Balancer.udp("[2001:db8::2]:53", "[fd00::7]:5")));
        for (int i = 0; i < 2; i++) {
            in(Frame.tcp(VISITOR, VIP)).leavesAs("lan", Frame.tcp(VISITOR, A));
            out(Frame.tcp(A, VISITOR)).leavesAs("wan", Frame.tcp(VIP, VISITOR));
            in(Frame.udp("[2001:db8::7]:1", "[2001:db8::2]:53"))
                    .leavesAs("lan", Frame.udp("[2001:db8::7]:1", "[fd00::7]:5"));
            out(Frame.udp("[fd00::7]:5", "[2001:db8::7]:1"))
                    .leavesAs("wan", Frame.udp("[2001:db8::2]:53", "[2001:db8::7]:1"));
        }
    }

    @Test
    void otherTrafficForTheVirtualAddressDropsAndSoDoesItsOwnWithNoBackend() {
        start(Balancer.tcp(VIP));
        List.of(Frame.tcp(VISITOR, "203.0.113.3:80"), Frame.arp())
                .forEach(frame -> in(frame).leavesAs("lan", frame));
        List.of(Frame.udp(VISITOR, VIP), Frame.tcp(VISITOR, "203.0.113.2:81"))
                .forEach(frame -> in(frame).isDropped(DropReason.NO_LISTENER));
        out(Frame.tcp(CLIENT, "203.0.113.2:81")).isDropped(DropReason.NO_LISTENER);
        in(Frame.tcp(VISITOR, VIP)).isDropped(DropReason.NO_BACKEND);
    }

    @Test
    void clientsAreSpreadEvenlyAndRemovingABackendMovesOnlyItsOwn() {
        start(Balancer.udp(VIP, A, B, C));
        List<String> before = backends();
        for (String backend : List.of(A, B, C)) {
            assertThat(Collections.frequency(before, backend)).isBetween(75, 125);
        }

        pass(121);
        replace(Balancer.udp(VIP, C, A));
        List<String> after = backends();
        assertThat(after).containsOnly(A, C);
        assertThat(IntStream.range(0, before.size()))
                .allMatch(i -> before.get(i).equals(B) || before.get(i).equals(after.get(i)));
    }

    @Test
    void aConnectionStaysWithItsBackendWhileThatIsListed() {
        start(Balancer.udp(VIP, A));
        backends();
        replace(Balancer.udp(VIP, A, B, C));
        assertThat(backends()).containsOnly(A);
    }

    @Test
    void oneWayTrafficLeavesARemovedBackendAtItsNextPacket() {
        start(Balancer.udp(VIP, A));
        backends();
        backends();
        replace(Balancer.udp(VIP, B));
        assertThat(backends()).containsOnly(B);
    }

    @Test
    void oneClientPortCannotReachOneBackendThroughTwoVirtualAddresses() {
        start(Balancer.udp(VIP, A), Balancer.udp("203.0.113.3:80", A));
        in(Frame.udp(VISITOR, VIP)).leaves("lan");
        in(Frame.udp(VISITOR, "203.0.113.3:80")).isDropped(DropReason.REPLY_CLASH);
        out(Frame.udp(A, VISITOR)).leavesAs("wan", Frame.udp(VIP, VISITOR));
    }

    @Test
    void aClosedConnectionGivesWayToTheOtherVirtualAddress() {
        start(Balancer.tcp(VIP, A), Balancer.tcp("203.0.113.3:80", A));
        in(Frame.tcp(VISITOR, VIP).flags("S").seq(100));
        out(Frame.tcp(A, VISITOR).flags("RA").ack(101));
        in(Frame.tcp(VISITOR, "203.0.113.3:80").flags("S")).leaves("lan");
    }

    @Test
    void anErrorAboutAReplyReachesItsBackend() {
        start(Balancer.tcp(VIP, A));
        in(Frame.tcp(VISITOR, VIP));
        in(Frame.icmpError(
                        "192.0.2.9",
                        host(VIP),
                        3,
                        4,
                        1400,
                        Frame.tcp(VIP, VISITOR).ipBytes()))
                .leavesAs(
                        "lan",
                        Frame.icmpError(
                                "192.0.2.9",
                                host(A),
                                3,
                                4,
                                1400,
                                Frame.tcp(A, VISITOR).ipBytes()));
    }

    @Test
    void twoBackendsThatPickOneFragmentIdLeaveWithTwo() {
        start(Balancer.udp(VIP, A), Balancer.udp("203.0.113.2:81", B));
        in(Frame.udp(VISITOR, VIP));
        in(Frame.udp(VISITOR, "203.0.113.2:81"));
        assertThat(Stream.of(A, B)
                        .flatMap(backend -> Frame.udp(backend, VISITOR).payload(100).fragments(68).stream())
                        .map(piece -> send("lan", piece).leaves("wan").id())
                        .distinct())
                .hasSize(2);
    }

    @Test
    void aRejectionBehindTheBalancerComesFromTheVirtualAddress() {
        start(Acl.builder().in(Acl.Action.REJECT, Match.any().dst(host(A))).build(), Balancer.tcp(VIP, A));
        in(Frame.tcp(VISITOR, VIP).flags("S")).isDropped(DropReason.REJECTED);
        assertThat(poll().get(0).leaves("wan").source()).isEqualTo(VIP);
    }

    @Test
    void otherPortsOfAnAddressThatIsABackendsTooArePassed() {
        start(Balancer.tcp("10.0.0.7:80", A));
        in(Frame.tcp(VISITOR, "10.0.0.7:22")).leavesAs("lan", Frame.tcp(VISITOR, "10.0.0.7:22"));
    }

    @Test
    void tcpDrainsOnABackendThatIsNoLongerListed() {
        start(Balancer.tcp(VIP, A));
        in(Frame.tcp(VISITOR, VIP)).leaves("lan");
        for (Balancer next : List.of(Balancer.tcp(VIP, B), Balancer.tcp(VIP))) {
            replace(next);
            out(Frame.tcp(A, VISITOR)).leavesAs("wan", Frame.tcp(VIP, VISITOR));
            in(Frame.tcp(VISITOR, VIP)).leavesAs("lan", Frame.tcp(VISITOR, A));
        }
    }

    @Test
    void aBackendsAnswerWithNoConnectionNeverShowsItsAddress() {
        start(Balancer.udp(VIP, A), Balancer.tcp(VIP, C));
        in(Frame.udp(VISITOR, VIP)).leaves("lan");
        replace(Balancer.udp(VIP, B), Balancer.tcp(VIP, C));
        out(Frame.udp(A, VISITOR)).isDropped(DropReason.CONNECTION_MOVED);
        out(Frame.udp(A, VISITOR)).isDropped(DropReason.NO_CONNECTION);
        out(Frame.icmpError(
                        host(B), host(VISITOR), 3, 3, 0, Frame.udp(SERVER, B).ipBytes()))
                .isDropped(DropReason.NO_CONNECTION);
        out(Frame.tcp(C, VISITOR).flags("SA")).isDropped(DropReason.NO_CONNECTION);
        out(Frame.tcp(C, VISITOR).flags("S")).leaves("wan");
        pass(86_400);
        out(Frame.udp(A, VISITOR)).isDropped(DropReason.NO_CONNECTION);

        replace(Balancer.udp(VIP, B), Snat.to(POOL));
        out(Frame.udp(B, SERVER)).leavesAs("wan", Frame.udp(POOL + ":8080", SERVER));
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:40000,false", "10.0.0.5:40000,true", "10.0.0.7:40000,false"})
    void anInsideHostTalksToTheVirtualAddressFromAnOutsideOne(String host, boolean withNat) {
        start(withNat ? new Layer[] {Balancer.tcp(VIP, A), Snat.to(POOL)} : new Layer[] {Balancer.tcp(VIP, A)});
        String seenAs = (withNat ? POOL : host(VIP)) + ":40000";
        for (int i = 0; i < 2; i++) {
            out(Frame.tcp(host, VIP)).leavesAs("lan", Frame.tcp(seenAs, A));
            out(Frame.tcp(A, seenAs)).leavesAs("lan", Frame.tcp(VIP, host));
        }
    }

    @Test
    void anErrorWithNoConnectionIsFilteredAsItsClientAndReachesThatClientsBackend() {
        start(
                Acl.builder()
                        .in(Acl.Action.ALLOW, Match.any().proto(6).dstPort(8080))
                        .in(Acl.Action.DENY, Match.any())
                        .build(),
                Balancer.tcp(VIP, A, B, C));
        for (int port = 50_000; port < 50_010; port++) {
            String visitor = "198.51.100.7:" + port;
            var error = in(Frame.icmpError(
                    "192.0.2.9", host(VIP), 3, 4, 1400, Frame.tcp(VIP, visitor).ipBytes()));
            assertThat(open()).isEqualTo(port - 50_000);
            String backend = in(Frame.tcp(visitor, VIP)).leaves("lan").destination();
            error.leavesAs(
                    "lan",
                    Frame.icmpError(
                            "192.0.2.9",
                            host(backend),
                            3,
                            4,
                            1400,
                            Frame.tcp(backend, visitor).ipBytes()));
        }
    }

    @Test
    void anIpv6HostReachesTheVirtualAddressThroughATranslatorBelowIt() {
        start(Balancer.udp(VIP, A), Nat64.of("2001:db8:64::/96", POOL));
        assertThat(out(Frame.udp("[fd00::5]:40000", "[2001:db8:64::cb00:7102]:80"))
                        .leaves("lan")
                        .destination())
                .isEqualTo(A);
    }

    @Test
    void badBackendsAreNamed() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.tcp(VIP, A, A))
                .withMessageContaining(A + " is listed twice");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.tcp(VIP, "[::1]:1"))
                .withMessageContaining("family");
        assertThatIllegalArgumentException().isThrownBy(() -> Balancer.of(1, Endpoint.of(VIP), List.of()));
    }

    private List<String> backends() {
        return IntStream.range(0, 300)
                .mapToObj(i -> in(Frame.udp("198.51.100.7:" + (50_000 + i), VIP))
                        .leaves("lan")
                        .destination())
                .toList();
    }
}
