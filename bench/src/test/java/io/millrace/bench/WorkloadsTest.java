package io.millrace.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.millrace.policy.Acl;
import io.millrace.testkit.Dissection;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** That the benchmarks do the work that they claim. Nothing here is timed. */
@Tag("slow")
class WorkloadsTest {
    private static final int FLOWS = 1024;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nat",
                "nat-metered",
                "nat-by-key",
                "nat-stored",
                "nat64",
                "three-groups",
                "transfer",
                "connections",
                "lookup",
                "lookup-hashmap"
            })
    void aWorkloadPassesItsOwnChecks(String name) {
        try (Workload workload = Workloads.named(name, FLOWS)) {
            assertThatCode(() -> {
                        for (int i = 0; i < 200; i++) {
                            workload.burst();
                        }
                        workload.verify();
                    })
                    .doesNotThrowAnyException();
        }
    }

    @Test
    void eachSynThroughABranchOpensAConnection() {
        try (Branching branching = new Branching(1000, 1000)) {
            for (int i = 0; i < 1000; i++) {
                branching.burst();
            }
            assertThatCode(branching::verify).doesNotThrowAnyException();
        }
    }

    @Test
    void eachSynForAServiceOpensAConnection() {
        try (Balancing balancing = new Balancing(1000)) {
            IntStream.range(0, 1000).forEach(burst -> balancing.burst());
            assertThatCode(balancing::verify).doesNotThrowAnyException();
        }
    }

    @Test
    void aMillionPeersLoad() {
        assertThat(PeerChanges.load(1_000_000).size()).isEqualTo(1_000_000);
    }

    @Test
    void natTranslatesItsFrames() {
        try (Forwarding nat = Workloads.nat(FLOWS)) {
            nat.burst();
            byte[] frame = nat.gateway.slots.burst.toArray(0);
            assertThat(frame).hasSize(64);
            assertThat(Dissection.of(frame).source()).startsWith("203.0.113.");
            assertThat(Dissection.of(frame).destination()).isEqualTo("198.51.100.1:443");
            assertThat(Dissection.of(frame).ttl()).isEqualTo(63);
        }
    }

    @Test
    void bothDirectionsAdvanceAndStayWithinTheirWindows() {
        Gateway gateway =
                new Gateway(Gateway.engine(Workload.BURST, Gateway.SNAT).build(), Shape.IPV4);
        gateway.lan.replace(gateway.lan.policy().strictTcp(true));
        try (Forwarding nat = new Forwarding(gateway, Workload.BURST)) {
            IntStream.range(0, 6).forEach(burst -> nat.burst());
            long tcp = gateway.slots.result(0) + Shape.IPV4.tcpOffset();
            assertThat(List.of(Slots.get32(tcp + 4), Slots.get32(tcp + 8))).containsExactly(21, 21);

            // A window holds 6,553 segments, and a strict port drops any beyond it.
            IntStream.range(0, 8000).forEach(burst -> nat.send(gateway, true));
            IntStream.range(0, 8000).forEach(burst -> nat.send(gateway, false));
            IntStream.range(0, 8000).forEach(burst -> nat.burst());
            nat.verify();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {64, 16_384})
    void onlyAnL1ThatThrashesIsMeasured(int flows) {
        try (Lookups lookups = new Lookups(flows)) {
            Workload withL1 = new RestingL1(lookups, true);
            IntStream.range(0, 200).forEach(burst -> withL1.burst());
            assertThat(catchThrowable(withL1::verify) == null).isEqualTo(flows > 2048);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aTemplatesChecksumsAreRightForAnyClientAndNumbers(Shape shape) {
        var slots = new Slots();
        var random = new SplittableRandom(1);
        for (int i = 0; i < 100; i++) {
            Template template = Template.of(shape, random.nextBoolean(), "S", random.nextInt(1000), 0);
            if (random.nextBoolean()) {
                template.setNumbers(random.nextInt(), random.nextInt());
            }
            template.write(slots.address(0), random.nextInt(), random.nextInt(1 << 16));
            slots.burst.clear().addNative(slots.address(0), template.length);
            assertThat(Dissection.of(slots.burst.toArray(0)).badChecksums()).isEmpty();
        }
    }

    @Test
    void aMissOrADropVoidsTheRun() {
        try (Forwarding nat = Workloads.nat(FLOWS)) {
            nat.gateway.lan.replace(Gateway.SNAT);
            nat.burst();
            assertThatThrownBy(nat::verify).hasMessageContaining("missed");
            nat.gateway.lan.replace(Acl.denyAll());
            assertThatThrownBy(nat::burst).hasMessageContaining("DENIED");
        }
    }
}
