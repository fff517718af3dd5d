package io.millrace.engine;

import io.millrace.engine.internal.match.Criteria;
import io.millrace.engine.internal.match.EtherTypes;
import io.millrace.engine.internal.match.Field;
import io.millrace.engine.internal.match.Numbers;
import io.millrace.engine.internal.match.Ranges;
import io.millrace.engine.internal.match.Rule;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Which packets a rule is for.
 *
 * <pre>{@code
 * Match.any().src("10.0.0.0/8", "fd00::/8").proto("tcp").dstPort("22", "8000-8099")
 * }</pre>
 *
 * <p>A packet matches when each field that was given holds one of its values. A packet that lacks the field does not
 * match: ICMP has no ports, ARP has no {@code src}, and an untagged frame has no {@code vlan}.
 *
 * <p>Immutable: each method returns a new match, in which the values replace any that the field had. An empty list or a
 * bad value is an {@link IllegalArgumentException}. Two matches are equal when their fields hold the same values,
 * however those were written.
 */
public final class Match {
    private static final Match ANY = new Match(Criteria.NONE);

    static {
        Criteria.readMatchesWith(match -> match.criteria);
    }

    private final Criteria criteria;

    private Match(Criteria criteria) {
        this.criteria = criteria;
    }

    /** Matches every frame, IP or not. */
    public static Match any() {
        return ANY;
    }

    /** Matches what any of 1 to 1,024 matches does. A field that is then given is given to each of them. */
    public static Match anyOf(List<Match> alternatives) {
        return new Match(
                Criteria.anyOf(alternatives.stream().map(one -> one.criteria).toList()));
    }

    /** The source address: addresses or prefixes, of either family. */
    public Match src(String... prefixes) {
        return src(List.of(), prefixes);
    }

    /** The source address is in a set, as that is when the packet is evaluated. */
    public Match src(AddressSet set) {
        return src(List.of(set));
    }

    /** The source address is in any of these sets, or of these prefixes. */
    public Match src(List<AddressSet> sets, String... prefixes) {
        return change(one -> one.withAddresses(Field.SRC, sets, prefixes));
    }

    /** The destination address: addresses or prefixes, of either family. */
    public Match dst(String... prefixes) {
        return dst(List.of(), prefixes);
    }

    /** The destination address is in a set, as that is when the packet is evaluated. */
    public Match dst(AddressSet set) {
        return dst(List.of(set));
    }

    /** The destination address is in any of these sets, or of these prefixes. */
    public Match dst(List<AddressSet> sets, String... prefixes) {
        return change(one -> one.withAddresses(Field.DST, sets, prefixes));
    }

    /**
     * The name of the port that sent the packet, or the uplink's. A packet that has hairpinned counts as the uplink's.
     */
    public Match from(String... ports) {
        return change(one -> one.from(ports));
    }

    /**
     * The packet does not fit another match. One that lacks a field fits none that tests it, and so is not excluded.
     */
    public Match not(Match excluded) {
        return change(one -> one.excluding(excluded.criteria));
    }

    /** The IP protocol, after any IPv6 extension headers, 0 to 255. */
    public Match proto(int... values) {
        return with(Field.PROTO, Numbers.of(Field.PROTO, values));
    }

    /**
     * As {@link #proto(int...)}, from numbers, or from names in any case: {@code tcp}, {@code udp}, {@code sctp},
     * {@code icmp}, {@code icmpv6}, {@code gre}, {@code esp}, {@code ah} and other common ones.
     */
    public Match proto(String... values) {
        return with(Field.PROTO, Numbers.parse(Field.PROTO, values));
    }

    /** The source port of TCP, UDP or SCTP, 0 to 65535. An echo's id is not a port. */
    public Match srcPort(int... values) {
        return with(Field.SRC_PORT, Numbers.of(Field.SRC_PORT, values));
    }

    /** As {@link #srcPort(int...)}, from numbers and inclusive ranges such as {@code "1024-65535"}. */
    public Match srcPort(String... values) {
        return with(Field.SRC_PORT, Numbers.parse(Field.SRC_PORT, values));
    }

    /** The destination port of TCP, UDP or SCTP, 0 to 65535. An echo's id is not a port. */
    public Match dstPort(int... values) {
        return with(Field.DST_PORT, Numbers.of(Field.DST_PORT, values));
    }

    /** As {@link #dstPort(int...)}, from numbers and inclusive ranges such as {@code "8000-8099"}. */
    public Match dstPort(String... values) {
        return with(Field.DST_PORT, Numbers.parse(Field.DST_PORT, values));
    }

    /** The type of an ICMP or ICMPv6 message, 0 to 255. The two number their types differently. */
    public Match icmpType(int... values) {
        return with(Field.ICMP_TYPE, Numbers.of(Field.ICMP_TYPE, values));
    }

    /** As {@link #icmpType(int...)}, from numbers and inclusive ranges such as {@code "133-137"}. */
    public Match icmpType(String... values) {
        return with(Field.ICMP_TYPE, Numbers.parse(Field.ICMP_TYPE, values));
    }

    /** The destination queue pair of a RoCEv2 packet, of 24 bits. */
    public Match roceQp(int... values) {
        return with(Field.ROCE_QP, Numbers.of(Field.ROCE_QP, values));
    }

    /** As {@link #roceQp(int...)}, from numbers and inclusive ranges such as {@code "256-511"}. */
    public Match roceQp(String... values) {
        return with(Field.ROCE_QP, Numbers.parse(Field.ROCE_QP, values));
    }

    /** The type after any VLAN tags, 0x0600 to 0xffff. An IP packet has its version's type, even on a bare IP link. */
    public Match etherType(int... values) {
        return with(Field.ETHER_TYPE, EtherTypes.of(values));
    }

    /**
     * As {@link #etherType(int...)}, from numbers such as {@code "0x88b5"} or {@code "34997"}, inclusive ranges, or names
     * in any case: {@code ipv4}, {@code ipv6}, {@code arp}, {@code rarp}, {@code mpls}, {@code pppoe}, {@code eapol},
     * {@code lldp}, {@code lacp}, {@code macsec}, {@code ptp} and {@code llc}. The last is for IEEE 802.3 frames, such as
     * SNAP and spanning tree, which have a length in the type's place. {@code mpls} and {@code pppoe} are two types each.
     */
    public Match etherType(String... values) {
        return with(Field.ETHER_TYPE, EtherTypes.parse(values));
    }

    /** The id in the outermost VLAN tag, 0 to 4095. */
    public Match vlan(int... values) {
        return with(Field.VLAN, Numbers.of(Field.VLAN, values));
    }

    /** As {@link #vlan(int...)}, from numbers and inclusive ranges such as {@code "100-199"}. */
    public Match vlan(String... values) {
        return with(Field.VLAN, Numbers.parse(Field.VLAN, values));
    }

    /** The id of the tunnel that the packet carries, of 24 bits. */
    public Match vni(int... values) {
        return with(Field.VNI, Numbers.of(Field.VNI, values));
    }

    /** As {@link #vni(int...)}, from numbers and inclusive ranges such as {@code "5000-5999"}. */
    public Match vni(String... values) {
        return with(Field.VNI, Numbers.parse(Field.VNI, values));
    }

    /**
     * Whether every packet that fits the other match fits this one. False if sets or exclusions leave that in doubt.
     */
    public boolean covers(Match other) {
        return Rule.of(this).covers(Rule.of(other));
    }

    /** The prefixes that hold every destination that it allows. Empty if that may be any address of a family. */
    public List<Prefix> destinations() {
        return criteria.destinations();
    }

    /**
     * Whether it gives values for a field, named as in a policy file, such as {@code icmp_type}. Each alternative must.
     */
    public boolean tests(String field) {
        return criteria.tests(field);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Match that && criteria.equals(that.criteria);
    }

    @Override
    public int hashCode() {
        return criteria.hashCode();
    }

    /** As a policy file has it: <code>{proto: tcp, dst_port: [22, 8000-8099]}</code>. */
    @Override
    public String toString() {
        return criteria.toString();
    }

    private Match with(Field field, Ranges values) {
        return change(one -> one.with(field, values));
    }

    private Match change(UnaryOperator<Criteria> setter) {
        return new Match(criteria.each(setter));
    }
}
