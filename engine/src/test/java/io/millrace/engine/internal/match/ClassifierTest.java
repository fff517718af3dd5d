package io.millrace.engine.internal.match;

import static io.millrace.engine.Match.any;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Match;
import io.millrace.parser.internal.Tuple;
import java.lang.management.ManagementFactory;
import java.util.Collections;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ClassifierTest {
    private final Tuple web = Tuples.tcp("10.0.0.1", 40_000, "192.0.2.1", 80);

    @Test
    void withNoRulesNothingMatches() {
        assertThat(new RuleIndex(List.of()).first(web)).isEqualTo(-1);
    }

    @Test
    void theFirstOfManyEqualRulesWinsAtOnce() {
        for (Match match : List.of(any(), any().dstPort(80))) {
            RuleIndex classifier = new RuleIndex(Collections.nCopies(10_000, Rule.of(match)));
            assertThat(classifier.first(web)).isZero();
            assertThat(classifier.comparisons(web)).isOne();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLargeSetGivesTheFirstMatchAfterFewComparisons(RuleSet kind) {
        Random random = new Random(1);
        List<Rule> rules = kind.rules(random);
        RuleIndex classifier = new RuleIndex(rules);
        IntSummaryStatistics comparisons = new IntSummaryStatistics();
        for (int probe = 0; probe < 2000; probe++) {
            Tuple tuple = RuleSet.probe(rules, random);
            comparisons.accept(classifier.comparisons(tuple));
            if (probe % 20 == 0) {
                assertThat(classifier.first(tuple)).isEqualTo(scan(rules, tuple));
            }
        }
        assertThat(comparisons.getAverage()).isLessThan(5);
        assertThat(comparisons.getMax()).isLessThan(20);
    }

    @Test
    void aLookupAllocatesNothing() {
        RuleIndex classifier = new RuleIndex(IntStream.range(0, 1000)
                .mapToObj(port -> Rule.of(any().src("10.0.0.0/8").dstPort(port)))
                .toList());
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        int sum = classifier.first(web);
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int lookup = 1; lookup < 200_000; lookup++) {
            sum += classifier.first(web);
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(200_000);
        assertThat(sum).isEqualTo(80 * 200_000);
    }

    private static int scan(List<Rule> rules, Tuple tuple) {
        return IntStream.range(0, rules.size())
                .filter(number -> rules.get(number).matches(tuple))
                .findFirst()
                .orElse(-1);
    }
}
