package io.millrace.vm;

import static io.millrace.vm.Names.quote;

import io.millrace.parser.Addresses;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.AddressMap;
import io.millrace.vm.internal.Instruction;
import io.millrace.vm.internal.Instruction.Compare;
import io.millrace.vm.internal.Relation;
import io.millrace.vm.internal.Slot;
import io.millrace.vm.internal.Source;
import io.millrace.vm.internal.TranslationPrefix;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads numbers, addresses and prefixes. What is wrong is an {@link IllegalArgumentException}. */
final class Literals {
    private static final Pattern DECIMAL = Pattern.compile("[0-9]{1,18}");
    private static final Pattern HEX = Pattern.compile("0[xX][0-9a-fA-F]{1,15}");
    private static final Map<String, Integer> PROTOCOLS = Map.of(
            "icmp",
            Wire.ICMP,
            "tcp",
            Wire.TCP,
            "udp",
            Wire.UDP,
            "gre",
            Wire.GRE,
            "icmpv6",
            Wire.ICMPV6,
            "sctp",
            Wire.SCTP);

    private Literals() {}

    static Source parse(Field field, String text) {
        return switch (field) {
            case ETH_SRC, ETH_DST -> Source.literal(0, Addresses.parseMac(text));
            case IPV4_SRC, IPV4_DST -> address(field, text, 4);
            case IPV6_SRC, IPV6_DST -> address(field, text, 6);
            default -> {
                Integer named = field == Field.IP_PROTO ? PROTOCOLS.get(text.toLowerCase(Locale.ROOT)) : null;
                yield Source.literal(0, named != null ? named : number(field.label(), text, (1L << field.bits()) - 1));
            }
        };
    }

    static long number(String what, String text, long max) {
        long value = DECIMAL.matcher(text).matches()
                ? Long.parseLong(text)
                : HEX.matcher(text).matches() ? Long.parseLong(text.substring(2), 16) : -1;
        if (value < 0 || value > max) {
            throw new IllegalArgumentException(what + " takes a number from 0 to " + max + ", not " + quote(text));
        }
        return value;
    }

    /** A number whose range the instruction that takes it will check. */
    static int integer(String what, String text) {
        if (!DECIMAL.matcher(text).matches() && !HEX.matcher(text).matches()) {
            throw new IllegalArgumentException(what + " must be a number, not " + quote(text));
        }
        return (int) number(what, text, Integer.MAX_VALUE);
    }

    static Compare inPrefix(boolean negated, Slot slot, String prefix) {
        int slash = prefix.indexOf('/');
        if (!slot.isAddress() || slash < 0) {
            throw new IllegalArgumentException("'in' takes an IP address field and a prefix such as 10.0.0.0/8, not "
                    + slot + " and " + quote(prefix));
        }
        int bits = slot.field().bits();
        Source network = parse(slot.field(), prefix.substring(0, slash));
        int length = (int) number("a prefix's length", prefix.substring(slash + 1), bits);
        return new Compare(negated, slot, Source.prefixMask(bits, length), Relation.EQUAL, network);
    }

    static Instruction translation(
            Field family, Value source, Value destination, @Nullable String prefix, AddressMap map, int mtu) {
        return new Instruction.Translate(
                family,
                source.as(family),
                destination.as(family),
                prefix == null ? null : translationPrefix(prefix),
                map,
                mtu);
    }

    /** Each pair is written {@code IPV4=IPV6}. */
    static AddressMap addressMap(Stream<String> pairs) {
        return new AddressMap(pairs.map(Literals::addressPair).toList());
    }

    private static AddressMap.Pair addressPair(String text) {
        int equals = text.indexOf('=');
        if (equals < 0) {
            throw new IllegalArgumentException("expected a pair such as 10.0.0.1=2001:db8::1, not " + quote(text));
        }
        IpLiteral ipv4 = IpLiteral.parse(text.substring(0, equals));
        IpLiteral ipv6 = IpLiteral.parse(text.substring(equals + 1));
        if (ipv4.version() != 4 || ipv6.version() != 6) {
            throw new IllegalArgumentException("a map goes from an IPv4 address to an IPv6 one, unlike " + quote(text));
        }
        return new AddressMap.Pair(ipv4.low(), ipv6.high(), ipv6.low());
    }

    private static TranslationPrefix translationPrefix(String text) {
        int slash = text.indexOf('/');
        if (slash < 0 || !text.contains(":")) {
            throw new IllegalArgumentException("expected an IPv6 prefix such as 64:ff9b::/96, not " + quote(text));
        }
        IpLiteral network = IpLiteral.parse(text.substring(0, slash));
        return new TranslationPrefix(
                network.high(), network.low(), integer("a prefix's length", text.substring(slash + 1)));
    }

    private static Source address(Field field, String text, int version) {
        IpLiteral ip = IpLiteral.parse(text);
        if (ip.version() != version) {
            throw new IllegalArgumentException(field.label() + " takes an IPv" + version + " address, not " + ip);
        }
        return Source.literal(ip.high(), ip.low());
    }
}
