package io.millrace.cli;

import static io.millrace.cli.FramePrinter.label;
import static io.millrace.parser.HeaderGroup.ABSENT;

import io.millrace.parser.Addresses;
import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** For a person: a frame's number, time (UTC), length and outermost group, and under that any inner groups. */
final class TextPrinter implements FramePrinter {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    private static final List<String> TCP_FLAGS = List.of("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR");

    private final OutputStream out;
    private final StringBuilder line = new StringBuilder();

    TextPrinter(OutputStream out) {
        this.out = out;
    }

    @Override
    public void print(CaptureReader capture, Headers headers) throws IOException {
        int margin = startFrame(capture);
        for (int index = 0; index < headers.groupCount(); index++) {
            line.append(index == 0 ? "" : "\n" + " ".repeat(margin + 2 * index));
            appendGroup(headers.group(index), FramePrinter.vlans(capture, headers, index));
        }
        if (headers.status() != ParseStatus.OK) {
            line.append(headers.status().isMalformed() ? " [malformed: " : " [");
            line.append(label(headers.status())).append(']');
        }
        endFrame();
    }

    @Override
    public void printOpaque(CaptureReader capture) throws IOException {
        startFrame(capture);
        line.append(" neither Ethernet nor IP");
        endFrame();
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    private int startFrame(CaptureReader capture) {
        line.setLength(0);
        appendColumn(capture.frameNumber());
        TIME.formatTo(Instant.ofEpochSecond(0, capture.timeNanos()), line.append("  "));
        line.append(' ');
        appendColumn(capture.wireLength());
        return line.append(" B ").length();
    }

    private void endFrame() throws IOException {
        out.write(line.append('\n').toString().getBytes(StandardCharsets.US_ASCII));
    }

    private void appendColumn(long number) {
        String digits = Long.toString(number);
        line.append(" ".repeat(Math.max(0, 5 - digits.length()))).append(digits);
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
            line.append(' ').append(label(group.fragment())).append(" fragment");
        }
        if (group.tunnel() == TunnelType.NONE) {
            appendIfPresent("len", group.payloadLength());
        } else {
            line.append(' ').append(label(group.tunnel()));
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
            case 58 -> "icmp6";
            case 132 -> "sctp";
            default -> "proto " + protocol;
        };
    }
}
