package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Connection;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DirectReturnTest extends Gateway {
    private static final String VIP = "203.0.113.2:80";
    private static final String VIP6 = "[2001:db8::2]:80";
    private static final String VISITOR = "198.51.100.7:50000";
    private static final String VISITOR6 = "[2001:db8:7::7]:50000";
    private static final String A = "10.0.0.7";
    private static final Frame SYN = Frame.tcp(VISITOR, VIP).flags("S").seq(1000);
    private static final Frame ACK =
            Frame.tcp(VISITOR, VIP).flags("A").seq(1001).ack(7001);

    @ParameterizedTest
    @CsvSource({"IPIP, 0, 4, 41", "GRE, 4, 47, 47", "GUE, 12, 17, 17"})
    void eitherFamilyReachesABackendOfEitherWholeAndWithItsLinkHeader(
            DirectReturn.Type type, int header, int for4, int for6) {
        for (String backend : List.of(A, "fd00::7")) {
            start(direct(type)
                    .tcp(VIP)
                    .backend(backend)
                    .tcp(VIP6)
                    .backend(backend)
                    .build());
            for (Frame packet : List.of(SYN, Frame.tcp(VISITOR6, VIP6).flags("S"))) {
                Fate fate = in(packet.vlans(7)
                        .macs("02:00:00:00:00:0a", "02:00:00:00:00:0b")
                        .padTo(100));
                Dissection outer = fate.leaves("lan");
                assertThat(outer.source()).contains(backend.equals(A) ? "10.0.0.1" : "fd00::1");
                assertThat(outer.destination()).contains(backend);
                assertThat(outer.proto()).isEqualTo(packet.equals(SYN) ? for4 : for6);
                assertThat(List.of(outer.srcMac(), outer.dstMac(), outer.vlans()))
                        .isEqualTo(List.of("02:00:00:00:00:0a", "02:00:00:00:00:0b", List.of(7)));
                int inner = 18 + (backend.equals(A) ? 20 : 40) + header;
                assertThat(Arrays.copyOfRange(fate.bytes(), inner, fate.bytes().length))
                        .isEqualTo(packet.ipBytes());
            }
            stop();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRouteSetsTheMacsOnEitherSideOfIt(boolean routeFirst) {
        Route route = Route.of("02:00:00:00:01:01", "02:00:00:00:01:02", "02:00:00:00:01:03");
        start(
                routeFirst ? route : farm(DirectReturn.Type.IPIP, A),
                routeFirst ? farm(DirectReturn.Type.IPIP, A) : route);
        Dissection outer = in(SYN).leaves("lan");
        assertThat(List.of(outer.srcMac(), outer.dstMac())).containsExactly("02:00:00:00:01:01", "02:00:00:00:01:03");
    }

    @ParameterizedTest
    @EnumSource
    void theClientAloneEstablishesKeepsAndClosesItsConnection(DirectReturn.Type type) {
        start(farm(type, A));
        in(SYN);
        in(ACK);
        pass(600);
        poll();
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.ESTABLISHED);
        in(ACK.flags("FA")).leaves("lan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.CLOSED);
        in(SYN.seq(90_000)).leaves("lan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.SYN_SENT);
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.7, 10.0.0.8", "fd00::7, fd00::8"})
    void tcpStaysWithABackendThatIsDrainedAndThenUnlisted(String old, String next) {
        start(farm(DirectReturn.Type.IPIP, old));
        in(SYN);
        replace(direct(DirectReturn.Type.IPIP)
                .tcp(VIP)
                .backend(old, 0)
                .backend(next)
                .build());
        assertThat(in(ACK).leaves("lan").destination()).contains(old);
        replace(farm(DirectReturn.Type.IPIP, next));
        assertThat(in(ACK).leaves("lan").destination()).contains(old);
        assertThat(in(Frame.tcp(SERVER, VIP).flags("S")).leaves("lan").destination())
                .contains(next);
    }

    @Test
    void udpLeavesAnUnlistedBackend() {
        start(direct(DirectReturn.Type.GRE).udp(VIP).backend(A).build());
        in(Frame.udp(VISITOR, VIP));
        replace(direct(DirectReturn.Type.GRE).udp(VIP).backend("10.0.0.8").build());
        assertThat(in(Frame.udp(VISITOR, VIP)).leaves("lan").destination()).contains("10.0.0.8");
    }

    @ParameterizedTest
    @CsvSource({"IPIP, 1480", "GRE, 1476", "GUE, 1468"})
    void theClientHearsFromTheVirtualAddressWhatFits(DirectReturn.Type type, int room) {
        start(farm(type, A));
        assertThat(in(ACK.df().payload(room - 40)).bytes()).hasSize(14 + 1500);
        in(ACK.df().payload(room - 39)).isDropped(DropReason.TOO_BIG);
        Dissection error = poll().get(0).leaves("wan");
        assertThat(error.source()).startsWith(host(VIP));
        assertThat(error.restOfHeader()).isEqualTo(room);
    }

    @Test
    void fragmentsFollowTheirFirstAndWhatMayBeSplitIs() {
        start(direct(DirectReturn.Type.IPIP)
                .udp(VIP)
                .backend(A)
                .backend("10.0.0.8")
                .backend("10.0.0.9")
                .build());
        Frame large = Frame.udp(VISITOR, VIP).payload(1472);
        List<String> backends = large.fragments(576).stream()
                .map(piece -> send("wan", piece).leaves("lan").destination())
                .toList();
        in(large);
        assertThat(poll().stream().map(piece -> piece.leaves("lan").destination()))
                .hasSize(2)
                .containsOnly(backends.get(0));
        assertThat(backends).hasSize(3).containsOnly(backends.get(0));
    }

    @ParameterizedTest
    @EnumSource
    void anErrorAboutABackendsAnswerReachesItWithOrWithoutAConnection(DirectReturn.Type type) {
        start(farm(type, A));
        Frame error = Frame.icmpError(
                "192.0.2.9", host(VIP), 3, 4, 1400, Frame.tcp(VIP, VISITOR).ipBytes());
        for (int i = 0; i < 2; i++) {
            Fate fate = in(error);
            assertThat(fate.leaves("lan").destination()).startsWith(A);
            assertThat(fate.bytes()).endsWith(error.ipBytes());
            in(SYN);
        }
    }

    @Test
    void anInsideHostReachesABackendFromItsOwnAddress() {
        start(farm(DirectReturn.Type.IPIP, A));
        Frame call = Frame.tcp(CLIENT, VIP).flags("S");
        assertThat(out(call).leaves("lan").inner().source()).isEqualTo(CLIENT);
        out(Frame.tcp(A + ":80", SERVER).flags("SA")).leaves("wan");
    }

    @Test
    void aBackendsAnswersPassIfTheyComeThisWayAfterAll() {
        start(farm(DirectReturn.Type.IPIP, A));
        Frame answer = Frame.tcp(VIP, VISITOR).flags("SA").seq(7000).ack(1001);
        in(SYN);
        out(answer).leavesAs("wan", answer);
        assertThat(in(ACK).leaves("lan").destination()).contains(A);
        out(answer.flags("A").seq(7001).payload(100)).leaves("wan");
        assertThat(connections(Connection::tcpState)).containsOnly(TcpState.ESTABLISHED);
    }

    @Test
    void aClientIsBalancedAlthoughItsBackendSentFirst() {
        start(direct(DirectReturn.Type.IPIP).udp(VIP).backend(A).build());
        out(Frame.udp(VIP, VISITOR)).leaves("wan");
        assertThat(in(Frame.udp(VISITOR, VIP)).leaves("lan").destination()).contains(A);
    }

    @Test
    void aSynFloodEvictsNoEstablishedConnection() {
        start(builder().maxConnections(8).port("lan", farm(DirectReturn.Type.IPIP, A)));
        in(SYN);
        in(ACK);
        for (int n = 0; n < 100; n++) {
            pass(1);
            in(Frame.tcp(client(n), VIP).flags("S")).leaves("lan");
        }
        assertThat(connections(Connection::tcpState)).containsOnlyOnce(TcpState.ESTABLISHED);
    }

    @Test
    void mistakesAreNamedWithTheirRemedies() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> farm(DirectReturn.Type.IPIP, "10.0.0.7:80"))
                .withMessageEndingWith("write 10.0.0.7");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Balancer.builder(DirectReturn.of(DirectReturn.Type.GUE, "10.0.0.1"))
                        .tcp(VIP)
                        .backend("fd00::7"))
                .withMessageContaining("an IPv6 address in local");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> DirectReturn.of(DirectReturn.Type.GRE, "10.0.0.1", "10.0.0.2"));
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> DirectReturn.of(DirectReturn.Type.GRE, "10.0.0.1").mtu(91))
                .withMessageContaining("92 to 65535");
    }

    private static Balancer.Builder direct(DirectReturn.Type type) {
        return Balancer.builder(DirectReturn.of(type, "10.0.0.1", "fd00::1"));
    }

    private static Balancer farm(DirectReturn.Type type, String backend) {
        return direct(type).tcp(VIP).backend(backend).build();
    }
}
