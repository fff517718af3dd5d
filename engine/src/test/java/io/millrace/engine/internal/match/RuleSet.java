package io.millrace.engine.internal.match;

import static io.millrace.engine.Match.any;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;

/** Kinds of large rule set that people write. */
enum RuleSet {
    HOSTS,
    PORTS,
    NESTED_PREFIXES,
    SOURCES_BY_PORTS,
    OVERLAPPING_RANGES,
    WILDCARD_MIX,
    LISTS,
    LONG_LISTS,
    BOTH_FAMILIES,
    TENANTS;

    List<Rule> rules(Random random) {
        return rules(random, 10_000);
    }

    /** Long lists come in a twentieth of the count. */
    List<Rule> rules(Random random, int count) {
        List<Rule> rules = new ArrayList<>();
        for (int n = 0; n < (this == LONG_LISTS ? count / 20 : count); n++) {
            rules.add(Rule.of(match(n, random)));
        }
        Collections.shuffle(rules, random);
        return rules;
    }

    /** A tuple in a rule or beside it, with another rule's values in some fields. */
    static Tuple probe(List<Rule> rules, Random random) {
        int version = random.nextBoolean() ? 4 : 6;
        Tuple tuple = corner(rules.get(random.nextInt(rules.size())), version);
        Tuple other = corner(rules.get(random.nextInt(rules.size())), version);
        switch (random.nextInt(6)) {
            case 0 -> tuple.srcLow ^= 1;
            case 1 -> tuple.dstLow ^= 1;
            case 2 -> tuple.dstPort = random.nextInt(65_536);
            case 3 -> tuple.dstPort = other.dstPort;
            case 4 -> tuple.srcLow = other.ipVersion == tuple.ipVersion ? other.srcLow : 1;
            default -> {}
        }
        return tuple;
    }

    /** The lowest tuple of an IP version in a rule, or of IPv4 if the rule has none. */
    private static Tuple corner(Rule rule, int version) {
        Tuple tuple = new Tuple();
        tuple.ipVersion = rule.box(version) != null ? version : 4;
        Box box = Objects.requireNonNull(rule.box(tuple.ipVersion));
        tuple.srcHigh = box.src().firstHigh(0);
        tuple.srcLow = box.src().firstLow(0);
        tuple.dstHigh = box.dst().firstHigh(0);
        tuple.dstLow = box.dst().firstLow(0);
        tuple.proto = (int) box.proto().firstLow(0);
        tuple.srcPort = (int) box.srcPort().firstLow(0);
        tuple.dstPort = (int) box.dstPort().firstLow(0);
        tuple.addInnerVlan((int) box.vlan().firstLow(0));
        tuple.setTunnel(TunnelType.VXLAN);
        tuple.tunnelId = box.vni().firstLow(0);
        return tuple;
    }

    private Match match(int n, Random random) {
        return switch (this) {
            case HOSTS -> any().src(v4(0x0a000000 + 2 * n, 32));
            case PORTS -> any().dstPort(3 * n);
            case NESTED_PREFIXES -> any().dst(v4(0x0a000000 + random.nextInt(1 << 20), random.nextInt(18, 33)));
            case SOURCES_BY_PORTS ->
                any().src(v4(0x0a000000 + (n / 100 << 9), 24)).proto("tcp").dstPort(n % 100 * 7);
            case OVERLAPPING_RANGES -> any().dstPort(range(random, 3000)).srcPort(range(random, 3000));
            case WILDCARD_MIX -> mixed(random);
            case LISTS ->
                any().src(hosts(random, 4)).dstPort(random.ints(3, 0, 1024).toArray());
            case LONG_LISTS -> any().src(hosts(random, 100));
            case BOTH_FAMILIES ->
                any().dst(v4(0x0a000000 + 2 * n, 32), "2001:db8:%x::/48".formatted(n), "fd00::%x".formatted(2 * n));
            case TENANTS ->
                n % 3 == 0 ? any().vlan(n / 3) : any().dst("192.0.2.1").vni(n);
        };
    }

    /** After the firewall sets of ClassBench: clustered prefixes of any length, and each field often a wildcard. */
    private static Match mixed(Random random) {
        Match match = any().proto(random.nextBoolean() ? "tcp" : "udp");
        int addresses = random.nextInt(1, 4);
        match = (addresses & 1) == 0 ? match : match.src(clustered(random));
        match = (addresses & 2) == 0 ? match : match.dst(clustered(random));
        match = random.nextInt(4) == 0 ? match.srcPort("1024-65535") : match;
        return switch (random.nextInt(4)) {
            case 0 -> match;
            case 1 -> match.dstPort(range(random, 1000));
            default -> match.dstPort(random.nextInt(200));
        };
    }

    private static String clustered(Random random) {
        int address = random.nextInt(50) << 26 | random.nextInt(20) << 16 | random.nextInt(1 << 12);
        return v4(address, Math.min(32, random.nextInt(16, 44)));
    }

    private static String[] hosts(Random random, int count) {
        return Stream.generate(() -> v4(random.nextInt(), 32)).limit(count).toArray(String[]::new);
    }

    private static String range(Random random, int longest) {
        int first = random.nextInt(65_536 - longest);
        return first + "-" + (first + random.nextInt(longest));
    }

    private static String v4(int address, int length) {
        return Address.ipv4(address & -1 << 32 - length) + "/" + length;
    }
}
