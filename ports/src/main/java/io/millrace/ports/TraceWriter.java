package io.millrace.ports;

import io.millrace.engine.CapturedPacket;
import io.millrace.parser.Link;
import io.millrace.ports.internal.PcapngBlocks;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.Flushable;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * Writes an engine's captured packets as pcapng, for Wireshark. Each port is an interface, a packet is marked outbound at
 * egress and otherwise inbound, and its comment is its trace. One thread uses a writer at a time.
 *
 * <p>Output is buffered, and leaves in whole blocks. After a failure or a close, writing and flushing throw {@link
 * IllegalStateException}.
 */
public final class TraceWriter implements Closeable, Flushable {
    private record Interface(String port, Link link) {}

    private static final int BUFFER_BYTES = 1 << 16;

    private final CaptureOutput output;
    private final ByteArrayOutputStream blocks = new ByteArrayOutputStream();
    private final Map<Interface, Integer> interfaces = new HashMap<>();

    private TraceWriter(CaptureOutput output) {
        this.output = output;
        blocks.writeBytes(PcapngBlocks.section());
    }

    /**
     * Creates a file, or empties the one that is there.
     *
     * @throws CaptureException if it cannot be opened for writing
     */
    public static TraceWriter create(Path file) throws CaptureException {
        return new TraceWriter(CaptureOutput.create(file, file.toString()));
    }

    /** The writer takes the stream over, and closes it. Messages call it {@code name}. */
    public static TraceWriter create(OutputStream stream, String name) {
        return new TraceWriter(new CaptureOutput(stream, name));
    }

    /**
     * Appends a packet's first 262,144 bytes, and its trace's first 65,532.
     *
     * @param epochNanos its time: {@code packet.timeNanos()}, plus however far the engine's clock is behind the epoch's
     */
    public void write(CapturedPacket packet, long epochNanos) throws CaptureException {
        output.requireWritable();
        int port = interfaces.computeIfAbsent(new Interface(packet.port().name(), packet.link()), this::describe);
        int direction = packet.point() == CapturedPacket.Point.EGRESS ? PcapngBlocks.OUTBOUND : PcapngBlocks.INBOUND;
        blocks.writeBytes(PcapngBlocks.packet(
                port, direction, Math.max(0, epochNanos), packet.bytes(), packet.wireLength(), packet.trace()));
        if (blocks.size() >= BUFFER_BYTES) {
            flush();
        }
    }

    @Override
    public void flush() throws CaptureException {
        output.flush(blocks::writeTo);
        blocks.reset();
    }

    /** Writes what is buffered, and closes the stream even if that fails. A second call does nothing. */
    @Override
    public void close() throws CaptureException {
        output.close(stream -> {
            if (interfaces.isEmpty()) { // libpcap refuses a file with no interface
                blocks.writeBytes(PcapngBlocks.port("none", Link.ETHERNET));
            }
            blocks.writeTo(stream);
        });
    }

    private int describe(Interface port) {
        blocks.writeBytes(PcapngBlocks.port(port.port, port.link));
        return interfaces.size();
    }
}
