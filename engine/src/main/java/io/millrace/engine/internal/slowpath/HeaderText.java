package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Explanation.Change;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Addresses;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.internal.FieldText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** Puts headers, and the differences between two packets' headers, into words. */
public final class HeaderText {
    private static final String TCP_FLAGS = "FSRPAUEC";

    private HeaderText() {}

    /** Such as {@code tcp 10.0.0.5:40000 > 198.51.100.7:80}. */
    public static String ends(Tuple group) {
        if (group.ipVersion == 0) {
            return "not IP";
        }
        boolean ports = Wire.hasPorts(group.proto) && !group.isTunnel() && (group.srcPort | group.dstPort) != 0;
        String kind = group.isTunnel() ? group.tunnel.name().toLowerCase(Locale.ROOT) : protocol(group.proto);
        return kind + " "
                + end(group, group.srcHigh, group.srcLow, ports ? group.srcPort : Tuple.ABSENT) + " > "
                + end(group, group.dstHigh, group.dstLow, ports ? group.dstPort : Tuple.ABSENT)
                + (group.echo == Tuple.NOT_ECHO ? "" : " id " + (group.srcPort | group.dstPort))
                + (group.tunnelId == Tuple.ABSENT ? "" : " id " + group.tunnelId);
    }

    /** A line for each group of a parsed packet, and one for its fault if it has one. */
    public static List<String> describe(Packet packet) {
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < packet.depth; i++) {
            lines.add(describe(packet, packet.groups[i]));
        }
        if (packet.status.isMalformed()) {
            lines.add("malformed: "
                    + packet.status.name().toLowerCase(Locale.ROOT).replace('_', '-'));
        }
        return List.copyOf(lines);
    }

    /** Of two parsed packets. Groups are paired from the innermost, since tunnels come and go outside. */
    public static List<Change> changes(Packet before, Packet after) {
        List<Change> changes = new ArrayList<>();
        int shared = Math.min(before.depth, after.depth);
        for (int i = 0; i < before.depth - shared; i++) {
            changes.add(new Change("tunnel", describe(before, before.groups[i]), ""));
        }
        for (int i = 0; i < after.depth - shared; i++) {
            changes.add(new Change("tunnel", "", describe(after, after.groups[i])));
        }
        for (int group = after.depth - shared; group < after.depth; group++) {
            for (Field field : Field.values()) {
                String old = FieldText.of(before, field.in(group + before.depth - after.depth));
                String now = FieldText.of(after, field.in(group));
                if (!old.equals(now)) {
                    changes.add(new Change(field.label() + (group == 0 ? "" : "@" + group), old, now));
                }
            }
        }
        return List.copyOf(changes);
    }

    private static String describe(Packet packet, Group group) {
        var words = new StringJoiner(", ");
        if (group.hasEthernet) {
            words.add(Addresses.formatMac(group.srcMac) + " > " + Addresses.formatMac(group.dstMac));
        }
        for (int tag = 0; tag < group.vlanCount(); tag++) {
            words.add("vlan " + group.vlan(tag));
        }
        words.add(ends(group));
        if (group.isFragment()) {
            words.add("fragment at " + group.fragmentOffset);
        }
        if (group.icmpType != Tuple.ABSENT) {
            words.add("type " + group.icmpType);
        }
        if (group.proto == Wire.TCP && group.l4 != Group.ABSENT) {
            words.add("flags " + flags(Memory.u8(packet.address + group.l4 + Wire.TCP_FLAGS)));
        }
        return words.toString();
    }

    private static String flags(int bits) {
        var letters = new StringBuilder();
        for (int rest = bits; rest != 0; rest &= rest - 1) {
            letters.append(TCP_FLAGS.charAt(Integer.numberOfTrailingZeros(rest)));
        }
        return bits == 0 ? "none" : letters.toString();
    }

    private static String end(Tuple group, long high, long low, int port) {
        return port == Tuple.ABSENT
                ? Addresses.format(group.ipVersion, high, low)
                : Addresses.endpoint(group.ipVersion, high, low, port);
    }

    public static String protocol(int number) {
        return switch (number) {
            case Wire.TCP -> "tcp";
            case Wire.UDP -> "udp";
            case Wire.SCTP -> "sctp";
            case Wire.ICMP -> "icmp";
            case Wire.ICMPV6 -> "icmpv6";
            default -> "protocol " + number;
        };
    }
}
