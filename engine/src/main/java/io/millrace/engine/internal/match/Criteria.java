package io.millrace.engine.internal.match;

import static java.math.BigInteger.ONE;

import io.millrace.engine.Address;
import io.millrace.engine.AddressSet;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The inside of a {@link Match}: the values that were given for each field, and its other conditions. Immutable. */
@SuppressWarnings("EnumOrdinal") // an array by field, never stored
public final class Criteria {
    private static final int FIELDS = Field.values().length;
    private static final int MAX_ALTERNATIVES = 1024;
    private static final int MAX_NESTING = 8;
    /** A frozen set of up to so many prefixes is copied into the match, where an index can search by it. */
    private static final int SMALL_SET = 64;

    private static final Ranges ALL_IPV4 = rangesOf(List.of(Prefix.of("0.0.0.0/0")), 4);
    private static final Ranges ALL_IPV6 = rangesOf(List.of(Prefix.of("::/0")), 6);

    public static final Criteria NONE = new Criteria(untested(), Conditions.NONE);

    private static volatile @Nullable Function<Match, Criteria> reader;

    /** By field, with IPv4 for the two addresses; then those two again, for IPv6. */
    private final Ranges[] values;

    final Conditions conditions;
    /** How many times {@code not} lies within {@code not}. */
    private final int nesting;

    /** A cache. A rule has only final fields, so a plain read sees a whole one. */
    @Nullable
    Rule rule;

    private Criteria(Ranges[] values, Conditions conditions) {
        this.values = values;
        this.conditions = conditions;
        nesting = conditions.excluded() != null
                ? conditions.excluded().nesting + 1
                : conditions.alternatives().stream()
                        .mapToInt(one -> one.nesting)
                        .max()
                        .orElse(0);
        if (nesting > MAX_NESTING) {
            throw new IllegalArgumentException("not is nested more than %d deep".formatted(MAX_NESTING));
        }
    }

    /** Called as {@link Match} is initialised, which spares it a public accessor. */
    public static void readMatchesWith(Function<Match, Criteria> accessor) {
        reader = accessor;
    }

    static Criteria of(Match match) {
        return Objects.requireNonNull(reader).apply(match);
    }

    public static Criteria anyOf(List<Criteria> choices) {
        List<Criteria> all = choices.stream()
                .flatMap(choice -> choice.alternatives().stream())
                .toList();
        if (all.isEmpty() || all.size() > MAX_ALTERNATIVES) {
            throw new IllegalArgumentException("a list of matches has 1 to %d, not %d; one match can list many values"
                    .formatted(MAX_ALTERNATIVES, all.size()));
        }
        return all.size() == 1 ? all.get(0) : new Criteria(untested(), new Conditions(null, null, Set.of(), null, all));
    }

    /** With one change made to each of its alternatives. The other setters are only for criteria that have none. */
    public Criteria each(UnaryOperator<Criteria> change) {
        return conditions.alternatives().isEmpty()
                ? change.apply(this)
                : anyOf(alternatives().stream().map(change).toList());
    }

    /** Itself, if it has none. */
    List<Criteria> alternatives() {
        return conditions.alternatives().isEmpty() ? List.of(this) : conditions.alternatives();
    }

    public Criteria with(Field field, Ranges numbers) {
        Ranges[] changed = values.clone();
        changed[field.ordinal()] = numbers;
        return new Criteria(changed, conditions);
    }

    public Criteria withAddresses(Field field, List<AddressSet> sets, String... prefixes) {
        Numbers.requireSome(field, sets.size() + prefixes.length);
        List<Prefix> listed = new ArrayList<>();
        List<PrefixSet> shared = new ArrayList<>();
        Arrays.stream(prefixes).forEach(text -> listed.add(parse(field, text)));
        for (AddressSet named : new LinkedHashSet<>(sets)) {
            PrefixSet set = (PrefixSet) named;
            if (set.isFrozen() && set.size() > 0 && set.size() <= SMALL_SET) {
                listed.addAll(set.prefixes());
            } else {
                shared.add(set);
            }
        }
        Members members = new Members(field, List.copyOf(shared), rangesOf(listed, 4), rangesOf(listed, 6));
        Ranges[] changed = values.clone();
        changed[slot(field, 4)] = shared.isEmpty() ? members.ipv4() : ALL_IPV4;
        changed[slot(field, 6)] = shared.isEmpty() ? members.ipv6() : ALL_IPV6;
        return new Criteria(changed, conditions.with(field, shared.isEmpty() ? null : members));
    }

    public Criteria from(String... ports) {
        if (ports.length == 0 || Arrays.stream(ports).anyMatch(String::isBlank)) {
            throw new IllegalArgumentException("from needs the name of a port");
        }
        return new Criteria(values, conditions.from(Set.copyOf(List.of(ports))));
    }

    public Criteria excluding(Criteria packets) {
        return new Criteria(values, conditions.excluding(packets));
    }

    Criteria withoutConditions() {
        return new Criteria(values, Conditions.NONE);
    }

    /** What it asks of these fields, whatever else a packet has. An exclusion stays if it is by these fields alone. */
    Criteria only(Set<Field> fields) {
        return each(one -> one.project(fields));
    }

    private Criteria project(Set<Field> fields) {
        Ranges[] kept = untested();
        Conditions met = Conditions.NONE;
        for (Field field : fields) {
            kept[slot(field, 4)] = get(field, 4);
            kept[slot(field, 6)] = get(field, 6);
            met = met.with(field, conditions.members(field));
        }
        List<Criteria> excluded = Stream.ofNullable(conditions.excluded())
                .flatMap(all -> all.alternatives().stream())
                .filter(one -> one.project(fields).equals(one))
                .toList();
        return new Criteria(kept, met.excluding(excluded.isEmpty() ? null : anyOf(excluded)));
    }

    /** The prefixes that hold every destination that it allows; none if that may be any address of a family. */
    public List<Prefix> destinations() {
        Set<Prefix> all = new LinkedHashSet<>();
        for (Criteria one : alternatives()) {
            Members members = one.conditions.dst();
            if (!one.tests(Field.DST) || (members != null && members.mayChange())) {
                return List.of();
            }
            one.prefixes(Field.DST).forEach(text -> all.add(Prefix.of(text)));
            if (members != null) {
                members.sets().forEach(set -> all.addAll(set.prefixes()));
            }
        }
        return all.stream().anyMatch(prefix -> prefix.length() == 0) ? List.of() : List.copyOf(all);
    }

    /** Whether each of its alternatives gives values for a field, named as in a policy file. */
    public boolean tests(String key) {
        String name = key.toUpperCase(Locale.ROOT);
        Predicate<Criteria> given = switch (name) {
            case "FROM" -> one -> !one.conditions.senders().isEmpty();
            case "NOT" -> one -> one.conditions.excluded() != null;
            default -> one -> one.tests(Field.valueOf(name));
        };
        return alternatives().stream().allMatch(given);
    }

    public boolean tests(Field field) {
        return !get(field).isAny();
    }

    Ranges get(Field field) {
        return values[field.ordinal()];
    }

    Ranges get(Field field, int ipVersion) {
        return values[slot(field, ipVersion)];
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Criteria that
                && Arrays.equals(values, that.values)
                && conditions.equals(that.conditions);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(values) + conditions.hashCode();
    }

    @Override
    public String toString() {
        if (!conditions.alternatives().isEmpty()) {
            return conditions.alternatives().toString();
        }
        StringJoiner text = new StringJoiner(", ", "{", "}");
        for (Field field : Field.values()) {
            if (tests(field)) {
                text.add(entry(field.toString(), items(field)));
            }
        }
        if (!conditions.senders().isEmpty()) {
            text.add(entry("from", conditions.senders().stream().sorted().toList()));
        }
        if (conditions.excluded() != null) {
            text.add("not: " + conditions.excluded());
        }
        return text.toString();
    }

    private static String entry(String key, List<String> items) {
        return key + ": " + (items.size() == 1 ? items.get(0) : items);
    }

    private List<String> items(Field field) {
        Members members = conditions.members(field);
        if (members != null) {
            return Stream.concat(
                            prefixes(field).stream(), members.sets().stream().map(PrefixSet::toString))
                    .toList();
        }
        return switch (field) {
            case SRC, DST -> prefixes(field);
            case ETHER_TYPE -> EtherTypes.format(get(field));
            default -> Numbers.format(field, get(field));
        };
    }

    /** The fewest prefixes that make up the field's ranges, apart from its sets. */
    private List<String> prefixes(Field field) {
        List<String> items = new ArrayList<>();
        for (int version : new int[] {4, 6}) {
            int bits = version == 4 ? 32 : 128;
            Members members = conditions.members(field);
            Ranges ranges = members == null ? get(field, version) : members.listed(version);
            for (int index = 0; index < ranges.size(); index++) {
                BigInteger at = unsigned(ranges.firstHigh(index), ranges.firstLow(index));
                BigInteger end =
                        unsigned(ranges.lastHigh(index), ranges.lastLow(index)).add(ONE);
                while (at.compareTo(end) < 0) {
                    int aligned = at.signum() == 0 ? bits : at.getLowestSetBit();
                    int hostBits = Math.min(aligned, end.subtract(at).bitLength() - 1);
                    Address first = Address.of(version, at.shiftRight(Long.SIZE).longValue(), at.longValue());
                    items.add(first + (hostBits == 0 ? "" : "/" + (bits - hostBits)));
                    at = at.add(ONE.shiftLeft(hostBits));
                }
            }
        }
        return items;
    }

    private static Ranges rangesOf(List<Prefix> prefixes, int version) {
        return Ranges.of(prefixes.stream()
                .filter(prefix -> prefix.address().version() == version)
                .map(Range::of)
                .collect(Collectors.toCollection(ArrayList::new)));
    }

    private static BigInteger unsigned(long high, long low) {
        return new BigInteger(
                1,
                ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array());
    }

    private static Prefix parse(Field field, String text) {
        try {
            return Prefix.of(text);
        } catch (IllegalArgumentException bad) {
            throw new IllegalArgumentException(field + " " + bad.getMessage(), bad);
        }
    }

    private static int slot(Field field, int ipVersion) {
        return field.ordinal() + (ipVersion == 6 && field.isAddress() ? FIELDS : 0);
    }

    private static Ranges[] untested() {
        Ranges[] values = new Ranges[FIELDS + 2];
        Arrays.fill(values, Ranges.ANY);
        return values;
    }
}
