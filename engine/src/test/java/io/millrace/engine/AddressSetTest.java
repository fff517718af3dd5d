package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AddressSetTest {
    @Test
    void itHoldsWhatAListOfItsPrefixesDoesThroughRandomChanges() {
        SplittableRandom random = new SplittableRandom(7);
        List<Prefix> candidates = new ArrayList<>();
        for (int host = 0; host < 64; host++) {
            int hostBits = Integer.numberOfTrailingZeros(host | 8);
            candidates.add(Prefix.of("0.0.0.%d/%d".formatted(host, 32 - hostBits)));
            candidates.add(Prefix.of("::%x/%d".formatted(host, 128 - hostBits / 2)));
            candidates.add(Prefix.of("0:0:0:%x::/%d".formatted(host + 64, 64 - hostBits)));
        }
        AddressSet set = AddressSet.of("set");
        Set<Prefix> model = new HashSet<>();

        for (int step = 0; step < 5000; step++) {
            Prefix prefix = candidates.get(random.nextInt(candidates.size()));
            boolean adds = random.nextInt(3) == 0;
            assertThat(adds ? set.add(prefix) : set.remove(prefix))
                    .isEqualTo(adds ? model.add(prefix) : model.remove(prefix));
            Address probe = candidates.get(random.nextInt(candidates.size())).address();
            assertThat(set.contains(probe.version(), probe.high(), probe.low()))
                    .as("%s at step %d", probe, step)
                    .isEqualTo(model.stream().anyMatch(held -> held.contains(probe)));
        }
        assertThat(set.prefixes()).containsExactlyInAnyOrderElementsOf(model).hasSize(set.size());
    }

    @Test
    void aReaderNeverMissesAnEntryWhileOthersComeAndGo() {
        AddressSet set = AddressSet.of("set", "192.0.2.0/24");
        Runnable churn = () -> IntStream.range(0, 20_000).forEach(n -> {
            set.add(Prefix.of(Address.ipv4(n).toString()));
            set.remove(Prefix.of(Address.ipv4(n / 2).toString()));
        });
        CompletableFuture<Void> writer = CompletableFuture.runAsync(churn);

        int misses = 0;
        while (!writer.isDone()) {
            misses += set.contains(4, 0, 0xc0000207L) ? 0 : 1;
        }

        writer.join();
        assertThat(misses).isZero();
        assertThat(set.size()).isEqualTo(10_001);
    }

    @Test
    void aFrozenCopyNeitherChangesNorFollowsItsOriginal() {
        AddressSet set = AddressSet.of("set", "192.0.2.1");
        AddressSet frozen = set.frozen();

        set.add(Prefix.of("192.0.2.2"));

        assertThat(frozen.prefixes()).containsExactly(Prefix.of("192.0.2.1"));
        assertThatIllegalStateException().isThrownBy(() -> frozen.add(Prefix.of("192.0.2.3")));
    }

    @Test
    void aMatchPrintsAsAFileHasIt() {
        Match match = Match.any()
                .src(List.of(AddressSet.of("admins")), "10.0.0.1")
                .from("b", "a")
                .not(Match.anyOf(List.of(Match.any().vlan(1), Match.any().vlan(2)))
                        .proto("tcp"));

        assertThat(match)
                .hasToString(
                        "{src: [10.0.0.1, $admins], from: [a, b], not: [{proto: tcp, vlan: 1}, {proto: tcp, vlan: 2}]}");
    }
}
