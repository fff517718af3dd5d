package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.policy.FlagValues;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.ports.TraceWriter;
import java.io.Flushable;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Streams a capture to its client, as pcapng or as text, until it has enough or the client goes. */
final class CaptureHandler implements RequestHandler {
    interface Packets extends Flushable {
        void accept(CapturedPacket packet, long epochNanos) throws IOException;
    }

    private static final long POLL_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long FLUSH_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final ManagedEngine managed;

    CaptureHandler(ManagedEngine managed) {
        this.managed = managed;
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        request.value("--port").ifPresent(name -> managed.port("--port", name));
        CaptureFilter filter = CaptureFlags.filter(request, "--");
        long count = request.number("--count", 1, Integer.MAX_VALUE).orElse(Long.MAX_VALUE);
        long nanos = request.value("--for")
                .map(text -> FlagValues.duration("--for", text).toNanos())
                .orElse(Long.MAX_VALUE);
        reply.enableStallTimeout();
        try (Capture capture = open(filter)) {
            reply.note("capturing");
            long captured = request.has("pcapng")
                    ? asPcapng(capture, count, nanos, reply)
                    : pump(capture, count, nanos, reply, new PacketText(reply));
            boolean missed = captured < count && capture.missed() > 0;
            reply.note("captured " + Formats.count(captured, "packet")
                    + (missed ? ", and missed " + Formats.number(capture.missed()) : ""));
        }
    }

    private Capture open(CaptureFilter filter) throws CommandException {
        try {
            return managed.engine().capture(filter, System::nanoTime);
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
        long offset = managed.epochOffset();
        long start = System.nanoTime();
        long flushAt = 0;
        long captured = 0;
        boolean warned = false;
        for (long elapsed = 0; captured < count && elapsed < nanos; elapsed = System.nanoTime() - start) {
            if (elapsed >= flushAt) {
                packets.flush(); // a flush fails if the client has gone, which ends an idle capture
                flushAt = elapsed + FLUSH_NANOS;
                if (!warned && capture.missed() > 0) {
                    warned = true;
                    reply.note("packets come too fast, and some are missed; narrow it with --match or --one-in");
                }
            }
            CapturedPacket packet = capture.poll();
            if (packet == null) {
                LockSupport.parkNanos(POLL_INTERVAL_NANOS);
            } else {
                packets.accept(packet, packet.timeNanos() + offset);
                captured++;
            }
        }
        return captured;
    }
}
