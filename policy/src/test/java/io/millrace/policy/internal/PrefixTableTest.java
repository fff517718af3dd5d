package io.millrace.policy.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PrefixTableTest {
    private final Random random = new Random(1);

    @Test
    void itAgreesWithALinearSearchAtEveryEdge() {
        for (int round = 0; round < 200; round++) {
            Map<Prefix, Prefix> entries = new HashMap<>();
            List<Address> probes = new ArrayList<>();
            for (int count = round % 20; count > 0; count--) {
                int bits = random.nextBoolean() ? 32 : 128;
                int hostBits = random.nextInt(bits + 1);
                BigInteger first = crowded(bits).shiftRight(hostBits).shiftLeft(hostBits);
                Prefix prefix = Prefix.of(address(bits, first) + "/" + (bits - hostBits));
                entries.put(prefix, prefix);
                for (BigInteger edge : List.of(first, first.add(BigInteger.ONE.shiftLeft(hostBits)))) {
                    probes.add(address(bits, edge));
                    probes.add(address(bits, edge.subtract(BigInteger.ONE)));
                }
            }
            probes.add(Address.of("::"));
            PrefixTable<Prefix> table = new PrefixTable<>(entries);
            for (Address probe : probes) {
                Prefix longest = entries.keySet().stream()
                        .filter(prefix -> prefix.contains(probe))
                        .max(Comparator.comparingInt(Prefix::length))
                        .orElse(null);
                assertThat(table.find(probe.version(), probe.high(), probe.low()))
                        .isEqualTo(longest);
            }
        }
    }

    @Test
    void theIndexFindsEachOfManyPrefixesWhereverTheyCluster() {
        for (int bits : new int[] {32, 128}) {
            for (int hostBits = 0; hostBits <= bits - 16; hostBits += 8) {
                BigInteger base =
                        new BigInteger(bits, random).shiftRight(hostBits + 12).shiftLeft(12);
                Map<Prefix, Integer> entries = new HashMap<>(Map.of(Prefix.of(bits == 32 ? "0.0.0.0/0" : "::/0"), -1));
                Address[] firsts = new Address[4096];
                for (int n = 0; n < firsts.length; n++) {
                    firsts[n] = address(bits, base.add(BigInteger.valueOf(n)).shiftLeft(hostBits));
                    if (n % 7 < 2) {
                        entries.put(Prefix.of(firsts[n] + "/" + (bits - hostBits)), n);
                    }
                }
                PrefixTable<Integer> table = new PrefixTable<>(entries);

                assertThat(IntStream.range(0, firsts.length))
                        .as("/%d of %d", bits - hostBits, bits)
                        .allMatch(n -> Integer.valueOf(n % 7 < 2 ? n : -1)
                                .equals(table.find(firsts[n].version(), firsts[n].high(), firsts[n].low())));
            }
        }
    }

    /** All zeros or all ones but for one bit, so that prefixes nest, touch, and reach both ends. */
    private BigInteger crowded(int bits) {
        BigInteger base = random.nextBoolean() ? BigInteger.ZERO : BigInteger.ONE.negate();
        return base.flipBit(random.nextInt(bits + 8));
    }

    private static Address address(int bits, BigInteger value) {
        return bits == 32
                ? Address.ipv4(value.intValue())
                : Address.of(6, value.shiftRight(64).longValue(), value.longValue());
    }
}
