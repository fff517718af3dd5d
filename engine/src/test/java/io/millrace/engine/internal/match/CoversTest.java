package io.millrace.engine.internal.match;

import static io.millrace.engine.Match.any;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CoversTest {
    /** Rules that all hold one point, so that no lookup of it tells them apart. */
    enum Overlap {
        EQUAL,
        WIDENING,
        NARROWING,
        CROSSING,
        LISTS_WITH_THE_SAME_ENDS,
        ONLY_IPV6_DIFFERS;

        Match match(int n) {
            return switch (this) {
                case EQUAL -> any().dstPort(80);
                case WIDENING -> any().dstPort("0-" + n);
                case NARROWING -> any().dstPort("0-" + (65_535 - n));
                case CROSSING -> any().srcPort("0-" + n).dstPort("0-" + (65_535 - n));
                case LISTS_WITH_THE_SAME_ENDS ->
                    any().src("1.1.1.1", Address.ipv4(0x0a000000 + 2 * n).toString(), "192.0.2.1");
                case ONLY_IPV6_DIFFERS -> any().dst("10.0.0.1", "fd00::%x".formatted(n));
            };
        }
    }

    @ParameterizedTest
    @EnumSource
    void usualRulesTakeWorkInProportionToTheirNumber(RuleSet kind) {
        assertRightAndNearlyLinear(count -> kind.rules(new Random(1), count));
    }

    @ParameterizedTest
    @EnumSource
    void overlappingRulesTakeWorkInProportionToTheirNumber(Overlap kind) {
        assertRightAndNearlyLinear(count ->
                IntStream.range(0, count).mapToObj(kind::match).map(Rule::of).toList());
    }

    /** Comparing pairs would take 64 times the work for 8 times the rules. */
    private static void assertRightAndNearlyLinear(IntFunction<List<Rule>> kind) {
        List<Rule> rules = kind.apply(500);
        Covers few = new Covers(rules);
        for (int rule = 0; rule < rules.size(); rule++) {
            int cover = 0;
            while (!rules.get(cover).covers(rules.get(rule))) {
                cover++;
            }
            assertThat(few.first(rule)).isEqualTo(cover);
        }
        assertThat(new Covers(kind.apply(4000)).comparisons()).isLessThan(20 * few.comparisons());
    }
}
