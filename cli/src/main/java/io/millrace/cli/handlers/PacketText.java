package io.millrace.cli.handlers;

import io.millrace.cli.report.Formats;
import io.millrace.cli.report.HeaderText;
import io.millrace.cli.socket.Reply;
import io.millrace.engine.CapturedPacket;
import io.millrace.parser.Burst;
import io.millrace.parser.Headers;
import io.millrace.parser.Parser;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** Captured packets for a terminal: the time in UTC, the place and the headers, and under them the trace. */
final class PacketText implements CaptureHandler.Packets {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS", Locale.ROOT).withZone(ZoneOffset.UTC);

    private final Reply reply;
    private final Burst burst = new Burst(1);
    private final Parser parser = new Parser();

    PacketText(Reply reply) {
        this.reply = reply;
    }

    @Override
    public void accept(CapturedPacket packet, long epochNanos) throws IOException {
        var text = new StringBuilder(TIME.format(Instant.ofEpochSecond(0, epochNanos)));
        text.append("  ")
                .append(Messages.printable(packet.port().name()))
                .append(' ')
                .append(Formats.label(packet.point()));
        text.append("  ").append(packet.wireLength()).append(" B ");
        Headers headers = parse(packet);
        HeaderText.append(text, headers, text.length(), index -> HeaderText.vlans(headers.group(index)));
        packet.trace().lines().forEach(line -> text.append("\n    ").append(Messages.printable(line)));
        reply.print(text + "\n");
    }

    @Override
    public void flush() throws IOException {
        reply.out().flush();
    }

    private Headers parse(CapturedPacket packet) {
        byte[] bytes = packet.bytes();
        int index = burst.clear().link(packet.link()).add(bytes, 0, bytes.length);
        burst.setWireLength(index, packet.wireLength());
        parser.parse(burst);
        return parser.headers(index);
    }
}
