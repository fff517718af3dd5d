package io.millrace.cli.report;

import static io.millrace.parser.HeaderGroup.ABSENT;

import io.millrace.parser.Addresses;
import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A packet's header groups for a person: the outermost on the current line, and under that any inner ones. */
public final class HeaderText {
    private static final List<String> TCP_FLAGS = List.of("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR");

    private final StringBuilder line;

    private HeaderText(StringBuilder line) {
        this.line = line;
    }

    /** {@code margin} is the length of the current line, and {@code vlans} gives a group's tags. */
    public static void append(StringBuilder line, Headers headers, int margin, IntFunction<List<Integer>> vlans) {
        new HeaderText(line).appendGroups(headers, margin, vlans);
    }

    public static List<Integer> vlans(HeaderGroup group) {
        return IntStream.range(0, group.vlanCount()).mapToObj(group::vlan).toList();
    }

    private void appendGroups(Headers headers, int margin, IntFunction<List<Integer>> vlans) {
        for (int index = 0; index < headers.groupCount(); index++) {
            line.append(index == 0 ? "" : "\n" + " ".repeat(margin + 2 * index));
            appendGroup(headers.group(index), vlans.apply(index));
        }
        if (headers.status() != ParseStatus.OK) {
            line.append(headers.status().isMalformed() ? " [malformed: " : " [");
            line.append(Formats.label(headers.status())).append(']');
        }
    }

    private void appendGroup(HeaderGroup group, List<Integer> vlans) {
        vlans.forEach(id -> appendIfPresent("vlan", id));
        if (!group.hasIp()) {
            line.append(' ').append(etherTypeName(group.etherType()));
            appendEnds(Addresses.formatMac(group.srcMac()), Addresses.formatMac(group.dstMac()));
            return;
        }
        line.append(' ').append(protocolName(group.protocol()));
        appendEnds(
                end(group.ipVersion(), group.srcHigh(), group.srcLow(), group.srcPort()),
                end(group.ipVersion(), group.dstHigh(), group.dstLow(), group.dstPort()));
        appendTcpFlags(group.tcpFlags());
        appendIfPresent("type", group.icmpType());
        appendIfPresent("code", group.icmpCode());
        appendIfPresent("id", group.echoId());
        appendIfPresent("roce qp", group.roceQueuePair());
        if (group.fragment() != Fragment.WHOLE) {
            line.append(' ').append(Formats.label(group.fragment())).append(" fragment");
        }
        if (group.tunnel() == TunnelType.NONE) {
            appendIfPresent("len", group.payloadLength());
        } else {
            line.append(' ').append(Formats.label(group.tunnel()));
            appendIfPresent("id", group.tunnelId());
        }
    }

    private void appendEnds(String source, String destination) {
        line.append(' ').append(source).append(" > ").append(destination);
    }

    private void appendTcpFlags(int flags) {
        if (flags != ABSENT) {
            StringJoiner names = new StringJoiner(",", " [", "]");
            for (int rest = flags; rest != 0; rest &= rest - 1) {
                names.add(TCP_FLAGS.get(Integer.numberOfTrailingZeros(rest)));
            }
            line.append(names);
        }
    }

    private void appendIfPresent(String name, long value) {
        if (value != ABSENT) {
            line.append(' ').append(name).append(' ').append(value);
        }
    }

    private static String end(int version, long high, long low, int port) {
        return port == ABSENT ? Addresses.format(version, high, low) : Addresses.endpoint(version, high, low, port);
    }

    private static String etherTypeName(int type) {
        return switch (type) {
            case ABSENT -> "802.3";
            case 0x0806 -> "arp";
            case 0x8847 -> "mpls";
            case 0x88cc -> "lldp";
            default -> "ethertype 0x" + HexFormat.of().toHexDigits((short) type);
        };
    }

    private static String protocolName(int protocol) {
        return switch (protocol) {
            case 1 -> "icmp";
            case 2 -> "igmp";
            case 4, 41 -> "ip";
            case 6 -> "tcp";
            case 17 -> "udp";
            case 47 -> "gre";
            case 50 -> "esp";
            case 51 -> "ah";
            case 58 -> "icmpv6";
            case 132 -> "sctp";
            default -> "proto " + protocol;
        };
    }
}
