package io.millrace.engine.internal.match;

import static java.util.Map.entry;

import io.millrace.parser.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Reads and writes the values of {@code ether_type}, and knows which of them a frame can have.
 *
 * <p>An IEEE 802.3 frame has a length where the type would be. All the lengths together are {@code llc}, and none can be
 * given as a number: whoever writes 800 has left out the 0x, and a rule for frames of 800 bytes would hide the mistake.
 */
public final class EtherTypes {
    private static final Range LENGTHS = Range.of(0, Wire.MIN_ETHER_TYPE - 1);
    private static final Pattern HEX = Pattern.compile("0x[0-9a-f]{1,7}");

    /** From the IEEE's registry. */
    private static final List<Map.Entry<String, Range>> NAMES = List.of(
            entry("llc", LENGTHS),
            entry("ipv4", only(Wire.TYPE_IPV4)),
            entry("arp", only(0x0806)),
            entry("rarp", only(0x8035)),
            entry("ipv6", only(Wire.TYPE_IPV6)),
            entry("lacp", only(0x8809)),
            entry("mpls", Range.of(0x8847, 0x8848)),
            entry("pppoe", Range.of(0x8863, 0x8864)),
            entry("eapol", only(0x888e)),
            entry("lldp", only(0x88cc)),
            entry("macsec", only(0x88e5)),
            entry("ptp", only(0x88f7)));

    private static final Ranges TAGS =
            Numbers.of(Field.ETHER_TYPE, Wire.TPID_CUSTOMER, Wire.TPID_SERVICE, Wire.TPID_LEGACY);
    private static final Ranges ALL_BUT_IP =
            withoutIpAndTags(Ranges.of(new ArrayList<>(List.of(Range.of(0, Field.ETHER_TYPE.max)))));

    private EtherTypes() {}

    public static Ranges of(int... values) {
        for (int value : values) {
            if (!isType(value)) {
                throw new IllegalArgumentException("ether_type must be 0x0600 to 0xffff, not " + value);
            }
        }
        return Numbers.of(Field.ETHER_TYPE, values);
    }

    public static Ranges parse(String... values) {
        Numbers.requireSome(Field.ETHER_TYPE, values.length);
        List<Range> ranges = new ArrayList<>(values.length);
        for (String value : values) {
            String text = value.strip().toLowerCase(Locale.ROOT);
            ranges.add(NAMES.stream()
                    .filter(name -> name.getKey().equals(text))
                    .map(Map.Entry::getValue)
                    .findFirst()
                    .orElseGet(() -> parseRange(value)));
        }
        return Ranges.of(ranges);
    }

    static List<String> format(Ranges types) {
        List<String> items = new ArrayList<>();
        for (int index = 0; index < types.size(); index++) {
            if (types.firstLow(index) < Wire.MIN_ETHER_TYPE) {
                items.add(format(LENGTHS));
            }
            if (types.lastLow(index) >= Wire.MIN_ETHER_TYPE) {
                items.add(format(Range.of(Math.max(types.firstLow(index), Wire.MIN_ETHER_TYPE), types.lastLow(index))));
            }
        }
        return items;
    }

    /** What the given types ask of a frame of one IP version, or of one that is not IP. */
    static Ranges possible(Ranges given, int ipVersion) {
        if (ipVersion != 0) {
            return given.contains(ipVersion == 4 ? Wire.TYPE_IPV4 : Wire.TYPE_IPV6) ? Ranges.ANY : Ranges.NONE;
        }
        return given.containsAll(ALL_BUT_IP) ? Ranges.ANY : withoutIpAndTags(given);
    }

    static boolean areAllTags(Ranges types) {
        return TAGS.containsAll(types);
    }

    private static Ranges withoutIpAndTags(Ranges types) {
        return types.without(Wire.TYPE_IPV4)
                .without(Wire.TYPE_IPV6)
                .without(Wire.TPID_CUSTOMER)
                .without(Wire.TPID_SERVICE)
                .without(Wire.TPID_LEGACY);
    }

    private static Range parseRange(String text) {
        int dash = text.indexOf('-');
        int first = number(dash < 0 ? text : text.substring(0, dash));
        int last = dash < 0 ? first : number(text.substring(dash + 1));
        if (!isType(first) || !isType(last)) {
            List<String> names = NAMES.stream().map(Map.Entry::getKey).toList();
            throw new IllegalArgumentException(
                    "ether_type must be a number from 0x0600 to 0xffff, a range of them, or one of %s, not %s"
                            .formatted(String.join(", ", names), Numbers.quote(text)));
        }
        if (first > last) {
            throw new IllegalArgumentException("ether_type range %s runs backwards; write %s"
                    .formatted(Numbers.quote(text), format(Range.of(last, first))));
        }
        return Range.of(first, last);
    }

    /** Hexadecimal after 0x, or else decimal; -1 for anything else. */
    private static int number(String text) {
        String digits = text.strip().toLowerCase(Locale.ROOT);
        return HEX.matcher(digits).matches() ? Integer.parseInt(digits.substring(2), 16) : Numbers.decimal(digits);
    }

    private static String format(Range types) {
        for (Map.Entry<String, Range> name : NAMES) {
            if (name.getValue().equals(types)) {
                return name.getKey();
            }
        }
        return types.firstLow() == types.lastLow()
                ? "0x%04x".formatted(types.firstLow())
                : "0x%04x-0x%04x".formatted(types.firstLow(), types.lastLow());
    }

    private static boolean isType(int number) {
        return number >= Wire.MIN_ETHER_TYPE && number <= Field.ETHER_TYPE.max;
    }

    private static Range only(int type) {
        return Range.of(type, type);
    }
}
