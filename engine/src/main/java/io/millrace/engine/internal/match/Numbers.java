package io.millrace.engine.internal.match;

import static java.util.Map.entry;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Reads and writes the values of the fields that are numbers. */
public final class Numbers {
    private static final int MAX_DIGITS = 9;
    private static final int MAX_QUOTED_CHARS = 64;

    /** From IANA's protocol numbers. Of a number's names, the first is the one written. */
    private static final List<Map.Entry<String, Integer>> PROTOCOLS = List.of(
            entry("icmp", 1),
            entry("igmp", 2),
            entry("ipip", 4),
            entry("tcp", 6),
            entry("udp", 17),
            entry("dccp", 33),
            entry("rsvp", 46),
            entry("gre", 47),
            entry("esp", 50),
            entry("ah", 51),
            entry("icmpv6", 58),
            entry("icmp6", 58),
            entry("ipv6-icmp", 58),
            entry("eigrp", 88),
            entry("ospf", 89),
            entry("pim", 103),
            entry("vrrp", 112),
            entry("l2tp", 115),
            entry("sctp", 132),
            entry("udplite", 136));

    private Numbers() {}

    public static Ranges of(Field field, int... values) {
        requireSome(field, values.length);
        List<Range> ranges = new ArrayList<>(values.length);
        for (int value : values) {
            if (value < 0 || value > field.max) {
                throw new IllegalArgumentException("%s must be 0 to %d, not %d".formatted(field, field.max, value));
            }
            ranges.add(Range.of(value, value));
        }
        return Ranges.of(ranges);
    }

    public static Ranges parse(Field field, String... values) {
        requireSome(field, values.length);
        List<Range> ranges = new ArrayList<>(values.length);
        for (String value : values) {
            ranges.add(field == Field.PROTO ? parseProtocol(value) : parseRange(field, value));
        }
        return Ranges.of(ranges);
    }

    /** The value of up to nine ASCII digits, or -1. */
    public static int decimal(String text) {
        boolean valid = !text.isEmpty() && text.length() <= MAX_DIGITS;
        for (int at = 0; valid && at < text.length(); at++) {
            valid = text.charAt(at) >= '0' && text.charAt(at) <= '9';
        }
        return valid ? Integer.parseInt(text) : -1;
    }

    /** A user's text, made short and safe for a terminal. */
    public static String quote(String text) {
        String shown = text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text;
        return "'" + shown.replaceAll("\\p{C}", "?") + "'";
    }

    static void requireSome(Field field, int count) {
        if (count == 0) {
            throw new IllegalArgumentException(
                    field + " is an empty list, which nothing matches; give a value, or leave it out to match any");
        }
    }

    static List<String> format(Field field, Ranges values) {
        List<String> items = new ArrayList<>();
        for (int index = 0; index < values.size(); index++) {
            int first = (int) values.firstLow(index);
            int last = (int) values.lastLow(index);
            if (field == Field.PROTO) {
                for (int proto = first; proto <= last; proto++) {
                    items.add(protocolName(proto));
                }
            } else {
                items.add(first == last ? Integer.toString(first) : first + "-" + last);
            }
        }
        return items;
    }

    private static Range parseRange(Field field, String text) {
        int dash = text.indexOf('-');
        int first = decimal((dash < 0 ? text : text.substring(0, dash)).strip());
        int last = dash < 0 ? first : decimal(text.substring(dash + 1).strip());
        if (Math.min(first, last) < 0 || Math.max(first, last) > field.max) {
            throw new IllegalArgumentException("%s must be a number from 0 to %d or a range such as 10-19, not %s"
                    .formatted(field, field.max, quote(text)));
        }
        if (first > last) {
            throw new IllegalArgumentException(
                    "%s range %s runs backwards; write %d-%d".formatted(field, quote(text), last, first));
        }
        return Range.of(first, last);
    }

    private static Range parseProtocol(String text) {
        String name = text.strip().toLowerCase(Locale.ROOT);
        int number = decimal(name);
        for (Map.Entry<String, Integer> protocol : PROTOCOLS) {
            if (protocol.getKey().equals(name)) {
                number = protocol.getValue();
            }
        }
        if (number < 0 || number > Field.PROTO.max) {
            List<String> names = PROTOCOLS.stream().map(Map.Entry::getKey).toList();
            throw new IllegalArgumentException("proto %s is unknown; give a number from 0 to 255, or one of %s"
                    .formatted(quote(text), String.join(", ", names)));
        }
        return Range.of(number, number);
    }

    private static String protocolName(int number) {
        return PROTOCOLS.stream()
                .filter(protocol -> protocol.getValue() == number)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(Integer.toString(number));
    }
}
