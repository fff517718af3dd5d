package io.millrace.policy.internal;

import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import io.millrace.vm.Condition;
import io.millrace.vm.Field;
import io.millrace.vm.internal.Martians;
import io.millrace.vm.internal.TranslationPrefix;
import java.util.List;
import java.util.stream.Stream;

/** The IPv6 prefix under which a translator shows IPv4 hosts (RFC 6052), and which of them it may show. Immutable. */
public final class Embedding {
    private static final Prefix WELL_KNOWN = Prefix.of("64:ff9b::/96");
    /** The blocks that hold no globally reachable host (RFC 6890). */
    private static final List<Prefix> NOT_GLOBAL = prefixes(
            "0.0.0.0/8",
            "10.0.0.0/8",
            "100.64.0.0/10",
            "127.0.0.0/8",
            "169.254.0.0/16",
            "172.16.0.0/12",
            "192.0.0.0/24",
            "192.0.2.0/24",
            "192.168.0.0/16",
            "198.18.0.0/15",
            "198.51.100.0/24",
            "203.0.113.0/24",
            "224.0.0.0/3");
    /** Global, though within 192.0.0.0/24: the anycast addresses of PCP (RFC 7723) and TURN (RFC 8155). */
    private static final List<Prefix> ANYCAST = prefixes("192.0.0.9", "192.0.0.10");

    public final TranslationPrefix prefix;

    private final List<Prefix> hidden;

    /** Throws {@link IllegalArgumentException} for what is not such a prefix. */
    public Embedding(String text) {
        Prefix given = Prefix.of(text);
        if (given.address().version() != 6) {
            throw new IllegalArgumentException("a translation prefix is IPv6, such as 64:ff9b::/96, not " + given);
        }
        prefix = new TranslationPrefix(given.address().high(), given.address().low(), given.length());
        hidden = given.equals(WELL_KNOWN) ? NOT_GLOBAL : List.of(); // RFC 6052, 3.1
    }

    public boolean mayShow(long ipv4) {
        return !Martians.isSource(4, 0, ipv4) && (!isIn(hidden, ipv4) || isIn(ANYCAST, ipv4));
    }

    /** The conditions for a source, in that family, that the prefix may not show. */
    List<Condition> hiddenSources(int version) {
        return hidden.stream()
                .map(block -> version == 4
                        ? Condition.inPrefix(Field.IPV4_SRC, block.toString())
                        : Condition.inPrefix(Field.IPV6_SRC, embedded(block)))
                .toList();
    }

    private String embedded(Prefix block) {
        long first = block.address().low();
        return Addresses.format(6, prefix.embedHigh(first), prefix.embedLow(first)) + "/"
                + (prefix.length() + block.length());
    }

    private static boolean isIn(List<Prefix> blocks, long ipv4) {
        for (int i = 0; i < blocks.size(); i++) {
            if (blocks.get(i).contains(4, 0, ipv4)) {
                return true;
            }
        }
        return false;
    }

    private static List<Prefix> prefixes(String... texts) {
        return Stream.of(texts).map(Prefix::of).toList();
    }
}
