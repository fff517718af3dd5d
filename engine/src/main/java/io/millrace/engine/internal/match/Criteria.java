package io.millrace.engine.internal.match;

import static java.math.BigInteger.ONE;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The inside of a {@link Match}: the values that were given for each field. Immutable. */
@SuppressWarnings("EnumOrdinal") // an array by field, never stored
public final class Criteria {
    private static final int FIELDS = Field.values().length;

    public static final Criteria NONE = new Criteria(untested());

    private static volatile @Nullable Function<Match, Criteria> reader;

    /** By field, with IPv4 for the two addresses; then those two again, for IPv6. */
    private final Ranges[] values;

    /** A cache. A rule has only final fields, so a plain read sees a whole one. */
    @Nullable
    Rule rule;

    private Criteria(Ranges[] values) {
        this.values = values;
    }

    /** Called as {@link Match} is initialised, which spares it a public accessor. */
    public static void readMatchesWith(Function<Match, Criteria> accessor) {
        reader = accessor;
    }

    static Criteria of(Match match) {
        return Objects.requireNonNull(reader).apply(match);
    }

    public Criteria with(Field field, Ranges numbers) {
        Ranges[] changed = values.clone();
        changed[field.ordinal()] = numbers;
        return new Criteria(changed);
    }

    /** What it asks of these fields, whatever else a packet has. */
    Criteria only(Set<Field> fields) {
        Ranges[] kept = untested();
        for (Field field : fields) {
            kept[slot(field, 4)] = get(field, 4);
            kept[slot(field, 6)] = get(field, 6);
        }
        return new Criteria(kept);
    }

    /** The prefixes that hold every destination that it allows; none if that may be any address of a family. */
    public List<Prefix> destinations() {
        List<Prefix> prefixes =
                tests(Field.DST) ? prefixes(Field.DST).stream().map(Prefix::of).toList() : List.of();
        return prefixes.stream().anyMatch(prefix -> prefix.length() == 0) ? List.of() : prefixes;
    }

    public Criteria withPrefixes(Field field, String... prefixes) {
        Numbers.requireSome(field, prefixes.length);
        List<Range> v4 = new ArrayList<>();
        List<Range> v6 = new ArrayList<>();
        for (String text : prefixes) {
            Prefix prefix = parse(field, text);
            (prefix.address().version() == 4 ? v4 : v6).add(Range.of(prefix));
        }
        Ranges[] changed = values.clone();
        changed[slot(field, 4)] = Ranges.of(v4);
        changed[slot(field, 6)] = Ranges.of(v6);
        return new Criteria(changed);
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
        return other instanceof Criteria that && Arrays.equals(values, that.values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }

    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(", ", "{", "}");
        for (Field field : Field.values()) {
            if (tests(field)) {
                List<String> items = switch (field) {
                    case SRC, DST -> prefixes(field);
                    case ETHER_TYPE -> EtherTypes.format(get(field));
                    default -> Numbers.format(field, get(field));
                };
                text.add(field + ": " + (items.size() == 1 ? items.get(0) : items));
            }
        }
        return text.toString();
    }

    /** The fewest prefixes that make up the field's ranges. */
    private List<String> prefixes(Field field) {
        List<String> items = new ArrayList<>();
        for (int version : new int[] {4, 6}) {
            int bits = version == 4 ? 32 : 128;
            Ranges ranges = get(field, version);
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
