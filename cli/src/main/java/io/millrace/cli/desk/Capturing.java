package io.millrace.cli.desk;

import io.millrace.cli.CommandException;
import io.millrace.cli.policy.Phrases;
import io.millrace.cli.report.Figures;
import io.millrace.cli.socket.Answerer;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.ports.TraceWriter;
import java.io.Flushable;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Streams a capture to its client, as pcapng or as text, until it has enough or the client goes. */
final class Capturing implements Answerer {
    interface Packets extends Flushable {
        void accept(CapturedPacket packet, long epochNanos) throws IOException;
    }

    private static final long NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long FLUSH_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Subject subject;

    Capturing(Subject subject) {
        this.subject = subject;
    }

    @Override
    public void answer(Request request, Reply reply) throws IOException {
        request.value("--port").ifPresent(name -> subject.port("--port", name));
        CaptureFilter filter = CaptureFlags.filter(request, "--");
        long count = request.number("--count", 1, Integer.MAX_VALUE).orElse(Long.MAX_VALUE);
        long nanos = request.value("--for")
                .map(text -> Phrases.duration("--for", text).toNanos())
                .orElse(Long.MAX_VALUE);
        reply.beImpatient();
        try (Capture capture = open(filter)) {
            reply.note("capturing");
            long captured = request.has("pcapng")
                    ? asPcapng(capture, count, nanos, reply)
                    : pump(capture, count, nanos, reply, new PacketText(reply));
            boolean missed = captured < count && capture.missed() > 0;
            reply.note("captured " + Figures.count(captured, "packet")
                    + (missed ? ", and missed " + Figures.number(capture.missed()) : ""));
        }
    }

    private Capture open(CaptureFilter filter) throws CommandException {
        try {
            return subject.engine().capture(filter, System::nanoTime);
        } catch (IllegalStateException e) {
            throw new CommandException(String.valueOf(e.getMessage()), e);
        }
    }

    private long asPcapng(Capture capture, long count, long nanos, Reply reply) throws IOException {
        try (TraceWriter writer = TraceWriter.create(reply.out(), "the client")) {
            return pump(capture, count, nanos, reply, new Packets() {
                @Override
                public void accept(CapturedPacket packet, long epochNanos) throws IOException {
                    writer.write(packet, epochNanos);
                }

                @Override
                public void flush() throws IOException {
                    writer.flush();
                }
            });
        }
    }

    private long pump(Capture capture, long count, long nanos, Reply reply, Packets packets) throws IOException {
        long offset = subject.epochOffset();
        long start = System.nanoTime();
        long flushAt = 0;
        long captured = 0;
        boolean warned = false;
        for (long elapsed = 0; captured < count && elapsed < nanos; elapsed = System.nanoTime() - start) {
            if (elapsed >= flushAt) {
                packets.flush(); // which is also how an idle capture learns that its client has gone
                flushAt = elapsed + FLUSH_NANOS;
                if (!warned && capture.missed() > 0) {
                    warned = true;
                    reply.note("packets come too fast, and some are missed; narrow it with --match or --one-in");
                }
            }
            CapturedPacket packet = capture.poll();
            if (packet == null) {
                LockSupport.parkNanos(NAP_NANOS);
            } else {
                packets.accept(packet, packet.timeNanos() + offset);
                captured++;
            }
        }
        return captured;
    }
}
