package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.match.RuleIndex;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class ClassifierPropertiesTest {
    private static final int[] PROTOCOLS = {Wire.TCP, Wire.UDP, Wire.SCTP, Wire.ICMP, Wire.ICMPV6, Wire.GRE};
    private static final int[] ETHER_TYPES = {0x0601, 0x0800, 0x8100, 0x86dd, 0x8847, 0xfffe};

    @Property(tries = 40)
    void theFirstMatchIsThatOfALinearScan(@ForAll Random random, @ForAll @IntRange(max = 700) int count) {
        World world = new World(random);
        List<Case> cases = Stream.generate(world::newCase).limit(count).toList();
        RuleIndex classifier = new RuleIndex(cases.stream().map(Case::rule).toList());
        for (int probe = 0; probe < 200; probe++) {
            Tuple tuple = world.newTuple();
            assertThat(classifier.first(tuple))
                    .isEqualTo(first(count, at -> cases.get(at).meaning.test(tuple)));
        }
    }

    @Property(tries = 30)
    void aRuleIsShadowedByTheFirstThatCoversItAndThenNeverWins(
            @ForAll Random random, @ForAll @IntRange(max = 300) int count) {
        World world = new World(random);
        List<Rule> rules =
                Stream.generate(world::newCase).limit(count).map(Case::rule).toList();
        List<RuleIndex.Shadow> shadows = RuleIndex.shadowed(rules);
        int[] covers = new int[count];
        Arrays.setAll(covers, rule -> first(rule, at -> rules.get(at).covers(rules.get(rule))));
        List<Tuple> tuples = Stream.generate(world::newTuple).limit(200).toList();
        for (RuleIndex.Shadow shadow : shadows) {
            int by = shadow.coveredBy();
            assertThat(by).isIn(-1, covers[shadow.rule()]);
            assertThat(tuples.stream().filter(rules.get(shadow.rule())::matches))
                    .allMatch(tuple -> by >= 0 && rules.get(by).matches(tuple));
            covers[shadow.rule()] = -1;
        }
        assertThat(Arrays.stream(covers).filter(cover -> cover >= 0)).isEmpty();
    }

    private static int first(int count, IntPredicate test) {
        return IntStream.range(0, count).filter(test).findFirst().orElse(-1);
    }

    /** A match, and what it means, written without the classifier's sets. */
    private record Case(Match match, Predicate<Tuple> meaning) {
        Rule rule() {
            return Rule.of(match);
        }
    }

    /** Draws rules and tuples from the same few values, at both ends of each field, so that they often meet. */
    private static final class World {
        private final Random random;
        private final int spread;
        private final int fieldsPerRule;

        World(Random random) {
            this.random = random;
            spread = 1 << random.nextInt(1, 11);
            fieldsPerRule = random.nextInt(1, 6);
        }

        Case newCase() {
            Case drawn = new Case(Match.any(), tuple -> true);
            for (int field : random.ints(0, 10).distinct().limit(fieldsPerRule).toArray()) {
                drawn = switch (field) {
                    case 0 -> prefixes(drawn, true);
                    case 1 -> prefixes(drawn, false);
                    case 2 -> protocols(drawn);
                    case 3 -> numbers(drawn, Match::srcPort, 0xffff, t -> Wire.hasPorts(t.proto) ? t.srcPort : -1);
                    case 4 -> numbers(drawn, Match::dstPort, 0xffff, t -> Wire.hasPorts(t.proto) ? t.dstPort : -1);
                    case 5 -> numbers(drawn, Match::icmpType, 0xff, t -> t.icmpType);
                    case 6 -> numbers(drawn, Match::roceQp, 0xffffff, t -> t.roceQp);
                    case 7 -> numbers(drawn, Match::vlan, 0xfff, t -> t.vlanCount() == 0 ? -1 : t.vlan(0));
                    case 8 -> etherTypes(drawn);
                    default -> numbers(drawn, Match::vni, 0xffffff, t -> t.tunnelId);
                };
            }
            return drawn;
        }

        Tuple newTuple() {
            Tuple tuple = new Tuple();
            tuple.clearValues();
            for (int tags = random.nextInt(3); tags > 0; tags--) {
                tuple.addInnerVlan(number(0xfff));
            }
            if (random.nextInt(5) == 0) {
                int type = etherType();
                boolean possible = type != Wire.TYPE_IPV4 && type != Wire.TYPE_IPV6 && !Wire.isVlan(type);
                tuple.etherType = possible ? type : random.nextInt(Wire.MIN_ETHER_TYPE);
                return tuple;
            }
            tuple.ipVersion = random.nextBoolean() ? 4 : 6;
            Address src = address(tuple.ipVersion);
            Address dst = address(tuple.ipVersion);
            tuple.srcHigh = src.high();
            tuple.srcLow = src.low();
            tuple.dstHigh = dst.high();
            tuple.dstLow = dst.low();
            tuple.proto = protocol();
            tuple.srcPort = number(0xffff);
            tuple.dstPort = number(0xffff);
            if (tuple.proto == (tuple.ipVersion == 4 ? Wire.ICMP : Wire.ICMPV6)) {
                tuple.icmpType = number(0xff);
            } else if (tuple.proto == Wire.UDP && random.nextBoolean()) {
                tuple.dstPort = Wire.ROCE_PORT;
                tuple.roceQp = number(0xffffff);
            } else if (tuple.proto == Wire.UDP || tuple.proto == Wire.GRE) {
                tuple.setTunnel(tuple.proto == Wire.UDP ? TunnelType.VXLAN : TunnelType.NVGRE);
                tuple.tunnelId = number(0xffffff);
            }
            return tuple;
        }

        private Case prefixes(Case drawn, boolean source) {
            String[] texts = Stream.generate(this::prefix).limit(listSize()).toArray(String[]::new);
            List<Prefix> prefixes = Stream.of(texts).map(Prefix::of).toList();
            Predicate<Tuple> holds = t -> prefixes.stream()
                    .anyMatch(
                            p -> p.contains(t.ipVersion, source ? t.srcHigh : t.dstHigh, source ? t.srcLow : t.dstLow));
            return new Case(source ? drawn.match.src(texts) : drawn.match.dst(texts), drawn.meaning.and(holds));
        }

        private Case protocols(Case drawn) {
            int[] values = IntStream.generate(this::protocol).limit(listSize()).toArray();
            Predicate<Tuple> holds = t -> IntStream.of(values).anyMatch(value -> value == t.proto);
            return new Case(drawn.match.proto(values), drawn.meaning.and(holds));
        }

        private Case etherTypes(Case drawn) {
            String[] texts = new String[listSize()];
            IntPredicate named = type -> false;
            for (int at = 0; at < texts.length; at++) {
                boolean llc = random.nextInt(8) == 0;
                int first = llc ? 0 : etherType();
                int last = llc ? 0x5ff : random.nextInt(4) == 0 ? Math.max(first, etherType()) : first;
                texts[at] = llc ? "llc" : "0x%x-%d".formatted(first, last);
                named = named.or(type -> type >= first && type <= last);
            }
            IntPredicate types = named;
            Predicate<Tuple> holds =
                    t -> types.test(t.ipVersion == 4 ? 0x0800 : t.ipVersion == 6 ? 0x86dd : t.etherType);
            return new Case(drawn.match.etherType(texts), drawn.meaning.and(holds));
        }

        private int etherType() {
            return ETHER_TYPES[random.nextInt(ETHER_TYPES.length)] + (random.nextBoolean() ? 0 : random.nextInt(-1, 2));
        }

        private Case numbers(Case drawn, BiFunction<Match, String[], Match> set, int max, ToLongFunction<Tuple> field) {
            String[] texts = new String[listSize()];
            Predicate<Tuple> holds = tuple -> false;
            for (int at = 0; at < texts.length; at++) {
                int first = number(max);
                int last = random.nextInt(4) == 0 ? Math.max(first, number(max)) : first;
                texts[at] = first + "-" + last;
                holds = holds.or(t -> field.applyAsLong(t) >= first && field.applyAsLong(t) <= last);
            }
            return new Case(set.apply(drawn.match, texts), drawn.meaning.and(holds));
        }

        private String prefix() {
            Address address = address(random.nextBoolean() ? 4 : 6);
            int bits = address.version() == 4 ? 32 : 128;
            int hostBits = random.nextInt(random.nextInt(8) == 0 ? bits + 1 : 4);
            long high = hostBits == 128 ? 0 : address.high() & -1L << Math.max(0, hostBits - 64);
            long low = hostBits >= 64 ? 0 : address.low() & -1L << hostBits;
            return Address.of(address.version(), high, low) + "/" + (bits - hostBits);
        }

        private Address address(int version) {
            int low = random.nextInt(-spread, spread);
            return version == 4 ? Address.ipv4(low) : Address.of(6, random.nextInt(-2, 2), low);
        }

        private int number(int max) {
            return random.nextInt(-spread, spread) & max;
        }

        private int protocol() {
            return PROTOCOLS[random.nextInt(PROTOCOLS.length)];
        }

        private int listSize() {
            return random.nextBoolean() ? 1 : random.nextInt(2, 5);
        }
    }
}
