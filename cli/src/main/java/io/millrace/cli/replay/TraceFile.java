package io.millrace.cli.replay;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.engine.Engine;
import io.millrace.ports.CaptureException;
import io.millrace.ports.TraceWriter;
import java.io.Closeable;
import java.io.IOException;

/**
 * Writes a replay's traced packets to a file. It is drained after each call to the worker, so that its queue rarely
 * overflows.
 */
public final class TraceFile implements Closeable {
    private final Capture capture;
    private final TraceWriter writer;

    private TraceFile(Capture capture, TraceWriter writer) {
        this.capture = capture;
        this.writer = writer;
    }

    static TraceFile create(FileName file, Engine engine, CaptureFilter filter) throws CommandException {
        try {
            TraceWriter writer = TraceWriter.create(PrivateFiles.create(file.path()), file.text());
            return new TraceFile(engine.capture(filter, System::nanoTime), writer);
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    /** The packets that were not traced because one call to the worker captured more than the queue holds. */
    public long missed() {
        return capture.missed();
    }

    void drain() throws CaptureException {
        for (CapturedPacket packet = capture.poll(); packet != null; packet = capture.poll()) {
            writer.write(packet, packet.timeNanos());
        }
    }

    @Override
    public void close() throws CaptureException {
        capture.close();
        writer.close();
    }
}
