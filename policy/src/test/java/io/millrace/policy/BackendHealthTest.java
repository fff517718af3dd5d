package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.millrace.engine.Metric;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BackendHealthTest extends Gateway {
    private static final String VIP = "203.0.113.2:80";
    private static final String VISITOR = "198.51.100.7:50000";
    private static final String A = "10.0.0.7:8080";
    private static final String B = "10.0.0.8:8080";
    private static final String C = "10.0.0.9:8080";
    private static final Frame SYN = Frame.tcp(VISITOR, VIP).flags("S").seq(1000);
    private static final Frame ACK =
            Frame.tcp(VISITOR, VIP).flags("A").seq(1001).ack(7001);

    @Test
    void udpLeavesADownBackendAtItsNextPacketAndNothingElseMoves() {
        start(Balancer.udp(VIP, A, B, C));
        List<String> before = backends();
        assertThat(markDown(B)).isNotNull();
        List<String> after = backends();
        assertThat(after).containsOnly(A, C);
        assertThat(IntStream.range(0, before.size()))
                .allMatch(i -> before.get(i).equals(B) || before.get(i).equals(after.get(i)));

        assertThat(health().markUp(B)).isTrue();
        assertThat(backends()).isEqualTo(after);
        pass(121);
        assertThat(backends()).isEqualTo(before);
    }

    @Test
    void aMarkThatIsRefusedTakesNoOtherWithIt() {
        start(Balancer.tcp(VIP, A));
        var unused = markDown(A);
        assertThatIllegalStateException()
                .isThrownBy(() -> IntStream.rangeClosed(1, 2000).forEach(port -> {
                    var unusedToo = markDown("10.9.9.9:" + port);
                }));
        assertThatIllegalStateException().isThrownBy(() -> markDown(host(A)));
        assertThat(health().down()).contains(A).doesNotContain(host(A));
    }

    @Test
    void bothEndsOfAnIdleTcpConnectionAreResetWithExactNumbers() {
        start(Balancer.tcp(VIP, A));
        handshake();
        CompletableFuture<Integer> resets = markDown(A);
        List<Fate> sent = poll();
        assertThat(resets).isCompletedWithValue(1);
        assertThat(summary(sent.get(0).leaves("lan"))).isEqualTo(VISITOR + " > " + A + " 1001");
        assertThat(summary(sent.get(1).leaves("wan"))).isEqualTo(VIP + " > " + VISITOR + " 7001");
        in(SYN).isDropped(DropReason.NO_BACKEND);
    }

    @ParameterizedTest
    @EnumSource
    void withDirectReturnTheClientIsResetAtTheNumberThatItLastAcknowledged(DirectReturn.Type type) {
        start(Balancer.builder(DirectReturn.of(type, "10.0.0.1"))
                .tcp(VIP)
                .backend(host(A))
                .build());
        in(SYN);
        in(ACK);
        in(ACK.ack(9000));
        CompletableFuture<Integer> otherPort = markDown(A);
        assertThat(poll()).isEmpty();
        assertThat(otherPort).isCompletedWithValue(0);

        CompletableFuture<Integer> resets = markDown("10.0.0.7:80");
        List<Fate> sent = poll();
        assertThat(resets).isCompletedWithValue(1);
        assertThat(sent.get(0).leaves("lan").destination()).startsWith(host(A));
        assertThat(summary(sent.get(1).leaves("wan"))).isEqualTo(VIP + " > " + VISITOR + " 9000");

        in(ACK.ack(9500)).isDropped(DropReason.REJECTED);
        assertThat(summary(poll().get(0).leaves("wan"))).isEqualTo(VIP + " > " + VISITOR + " 9500");
    }

    @Test
    void anUnansweredSynIsNotResetAndItsNextCopyGoesElsewhere() {
        start(Balancer.tcp(VIP, A, B));
        String first = in(SYN).leaves("lan").destination();
        CompletableFuture<Integer> resets = markDown(first);
        assertThat(poll()).isEmpty();
        assertThat(resets).isCompletedWithValue(1);
        assertThat(in(SYN).leaves("lan").destination()).isNotEqualTo(first);
    }

    @Test
    void anAddressStandsForAllItsPortsAndSparesWhatNoBalancerSentThere() {
        start(Balancer.tcp(VIP, A));
        handshake();
        in(Frame.tcp(SERVER, A).flags("A")).leaves("lan");
        replace(Balancer.tcp(VIP, B));
        CompletableFuture<Integer> resets = markDown(host(A));
        assertThat(poll()).hasSize(2);
        assertThat(resets).isCompletedWithValue(1);
        assertThat(connections(connection -> connection.client().toString())).containsExactly(SERVER);
        assertThat(List.of(health().isListed(A), health().isDown(A), health().markUp(A)))
                .containsExactly(false, true, false);
    }

    @Test
    void marksOutliveAChangeOfPolicyAndShowInTheMetrics() {
        start(Balancer.udp(VIP, A));
        assertThat(markDown(B)).isNotDone();
        assertThat(markDown(B)).isCompletedWithValue(0);
        replace(Balancer.udp(VIP, A, B));
        assertThat(backends()).containsOnly(A);
        assertThat(health().down()).containsExactly(B);
        assertThat(engine.metrics())
                .filteredOn(metric -> metric.name().equals("backend_down"))
                .map(Metric::labels)
                .hasToString("[{backend=10.0.0.8:8080}]");

        assertThat(health().markUp(host(B))).isTrue();
        assertThat(health().down()).isEmpty();
        assertThatIllegalArgumentException().isThrownBy(() -> markDown("web-1"));
    }

    @Test
    void aBackendThatIsUpAgainBeforeAnyPollLosesNothing() {
        start(Balancer.tcp(VIP, A));
        handshake();
        CompletableFuture<Integer> resets = markDown(A);
        health().markUp(A);
        assertThat(poll()).isEmpty();
        assertThat(resets).isCompletedWithValue(0);
    }

    private BackendHealth health() {
        return BackendHealth.of(engine);
    }

    private CompletableFuture<Integer> markDown(String backend) {
        return health().markDown(backend);
    }

    private void handshake() {
        in(SYN).leaves("lan");
        out(Frame.tcp(A, VISITOR).flags("SA").seq(7000).ack(1001)).leaves("wan");
        in(ACK).leaves("lan");
    }

    private static String summary(Dissection reset) {
        assertThat(reset.flags()).contains("R");
        return reset.source() + " > " + reset.destination() + " " + reset.seq();
    }

    private List<String> backends() {
        return IntStream.range(0, 100)
                .mapToObj(i -> in(Frame.udp("198.51.100.7:" + (50_000 + i), VIP))
                        .leaves("lan")
                        .destination())
                .toList();
    }
}
