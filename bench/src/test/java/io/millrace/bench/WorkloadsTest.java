package io.millrace.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.policy.Acl;
import io.millrace.testkit.Dissection;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** That the benchmarks do the work that they claim. Nothing here is timed. */
class WorkloadsTest {
    private static final int FLOWS = 1024;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nat",
                "nat-skewed",
                "nat-metered",
                "nat-stored",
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

    @ParameterizedTest
    @EnumSource
    void aTemplatesChecksumsAreRightForAnyClientAndNumbers(Shape shape) {
        var slots = new Slots();
        var random = new SplittableRandom(1);
        for (int i = 0; i < 100; i++) {
            Template template = Template.of(shape, random.nextBoolean(), "S", random.nextInt(1000), 0);
            template.write(slots.address(0), random.nextInt(), random.nextInt(1 << 16));
            slots.burst.clear().addNative(slots.address(0), template.length);
            assertThat(Dissection.of(slots.burst.toArray(0)).badChecksums()).isEmpty();
            template.setNumbers(slots.address(0), random.nextInt(), random.nextInt());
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
