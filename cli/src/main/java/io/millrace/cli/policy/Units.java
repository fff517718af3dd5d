package io.millrace.cli.policy;

import static java.util.Map.entry;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Quantities: a decimal number and a unit, in any case, with or without a space between. */
final class Units {
    private static final Pattern QUANTITY = Pattern.compile("([0-9]{1,20}(?:\\.[0-9]{1,20})?) ?([a-z/]{0,8})");
    private static final Pattern RANGE = Pattern.compile("([0-9]{1,9})(?: ?- ?([0-9]{1,9}))?");

    private static final long SECOND = 1_000_000_000L;
    private static final Map<String, Long> NANOSECONDS = Map.of(
            "ms", SECOND / 1000,
            "", SECOND,
            "s", SECOND,
            "m", 60 * SECOND,
            "min", 60 * SECOND,
            "h", 3600 * SECOND,
            "d", 86_400 * SECOND);

    /** No "kbps": it is bits to most people, and bytes to tc. */
    private static final Map<String, Long> BITS_PER_SECOND = Map.ofEntries(
            entry("bit", 1L),
            entry("bit/s", 1L),
            entry("kbit", 1_000L),
            entry("kbit/s", 1_000L),
            entry("mbit", 1_000_000L),
            entry("mbit/s", 1_000_000L),
            entry("gbit", 1_000_000_000L),
            entry("gbit/s", 1_000_000_000L));

    private static final Map<String, Long> BYTES = Map.of(
            "", 1L,
            "b", 1L,
            "kb", 1_000L,
            "mb", 1_000_000L,
            "gb", 1_000_000_000L,
            "kib", 1L << 10,
            "mib", 1L << 20,
            "gib", 1L << 30);

    private Units() {}

    /** Both ends are included. */
    record Range(int first, int last) {}

    static Duration duration(Value value) {
        return Duration.ofNanos(quantity(value, NANOSECONDS, "a time such as 500ms, 30s, 5m, 2h or 1d"));
    }

    static long bitsPerSecond(Value value) {
        return quantity(value, BITS_PER_SECOND, "a rate such as 80kbit, 1.5mbit or 10gbit");
    }

    static long bytes(Value value) {
        return quantity(value, BYTES, "a whole number of bytes such as 1500, 64kB or 1MiB");
    }

    /** Reads {@code 1024-65535}, or one number. The builder that takes it checks the bounds. */
    static Range range(Value value) {
        Matcher ends = RANGE.matcher(value.text());
        if (!ends.matches()) {
            throw value.expected("a range such as 1024-65535");
        }
        int first = Integer.parseInt(ends.group(1));
        return new Range(first, ends.group(2) == null ? first : Integer.parseInt(ends.group(2)));
    }

    private static long quantity(Value value, Map<String, Long> units, String form) {
        Matcher parts = QUANTITY.matcher(value.text().toLowerCase(Locale.ROOT));
        Long unit = parts.matches() ? units.get(parts.group(2)) : null;
        if (unit == null) {
            throw value.expected(form);
        }
        BigDecimal amount = new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(unit));
        if (amount.stripTrailingZeros().scale() > 0) {
            throw value.expected(form);
        }
        if (amount.compareTo(BigDecimal.valueOf(Long.MAX_VALUE)) > 0) {
            throw value.error(value.name() + " " + MessageText.quote(value.text()) + " is too large");
        }
        return amount.longValueExact();
    }
}
