package io.millrace.ports;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.ports.internal.Format;
import io.millrace.ports.internal.Frame;
import io.millrace.ports.internal.Input;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over the frames of a pcap or pcapng capture, gzipped or not; the content tells which. Plain files are mapped
 * a window at a time, and anything else goes through a bounded buffer. One thread uses a reader at a time;
 * {@link #next} and {@link #addTo} throw {@link IllegalStateException} if they meet another thread's call.
 *
 * <pre>{@code
 * try (var capture = CaptureReader.open(file)) {
 *     while (capture.next()) {
 *         if (capture.hasPacket()) {
 *             capture.addTo(burst.clear());
 *         }
 *     }
 * }
 * }</pre>
 *
 * <p>The link types are Ethernet, raw IP, BSD loopback and Linux cooked (SLL and SLL2). The last three give bare IP
 * packets. A frame check sequence that the capture declares is left off.
 *
 * <p>The methods that describe a frame throw {@link IllegalStateException} unless {@link #next} last returned true.
 */
public final class CaptureReader implements Closeable {
    private static final String CLOSED = "the capture is closed";

    private final String name;
    private final Input input;
    private final Format format;
    private final Frame frame = new Frame();
    /**
     * Detects use by two threads. Advancing may unmap a window, and a copy from that window on another thread would
     * crash the JVM.
     */
    private final AtomicBoolean inUse = new AtomicBoolean();

    private long frameNumber;
    private boolean onFrame;
    private boolean closed;
    private @Nullable CaptureException failure;

    private CaptureReader(String name, Input stored) throws IOException {
        this.name = name;
        Input opened = stored;
        try {
            input = opened = stored.decompressed();
            format = Format.detect(input);
        } catch (IOException | RuntimeException e) {
            opened.close();
            throw e;
        }
    }

    /**
     * Opens a file, or a named pipe, and reads its header.
     *
     * @throws CaptureException if it is missing, unreadable, empty, or no capture
     */
    public static CaptureReader open(Path file) throws CaptureException {
        return open(file, file.toString());
    }

    /** As {@link #open(Path)}, with the name that messages give the file. */
    public static CaptureReader open(Path file, String name) throws CaptureException {
        Objects.requireNonNull(name, "name");
        Memory.requireAccess();
        try {
            return new CaptureReader(name, Input.open(file));
        } catch (IOException e) {
            throw new CaptureException(name, e);
        }
    }

    /** As {@link #open(Path, String)}. The reader takes the stream over, and closes it, also if this fails. */
    public static CaptureReader open(InputStream stream, String name) throws CaptureException {
        Objects.requireNonNull(name, "name");
        Memory.requireAccess();
        try {
            return new CaptureReader(name, Input.of(Objects.requireNonNull(stream, "stream")));
        } catch (IOException e) {
            throw new CaptureException(name, e);
        }
    }

    /**
     * Moves to the next frame, waiting for it if the capture is a stream. Allocates nothing for a frame.
     *
     * @return false at the end
     * @throws CaptureException if the capture is cut or corrupt here, or the frame's link type is not supported. Every
     *     whole frame before the fault has been returned, and later calls throw the same.
     * @throws IllegalStateException if the reader is closed
     */
    public boolean next() throws CaptureException {
        if (closed) {
            throw new IllegalStateException(CLOSED);
        }
        if (failure != null) {
            throw failure;
        }
        enter();
        try {
            onFrame = false;
            onFrame = format.next(frame, frameNumber + 1);
            frameNumber += onFrame ? 1 : 0;
            return onFrame;
        } catch (IOException e) {
            throw fail(e);
        } catch (InternalError e) {
            throw fail(shrank(e));
        } finally {
            inUse.setRelease(false);
        }
    }

    /** How many frames have been returned, which is the current one's number, counting from 1. */
    public long frameNumber() {
        return frameNumber;
    }

    /**
     * The frame's time since the epoch, clamped to the years that pcap can represent, 1970 to 2106. A frame with no
     * timestamp gets the previous frame's.
     */
    public long timeNanos() {
        return current().timeNanos;
    }

    /**
     * False for a well-formed frame that holds neither Ethernet nor IP, such as ARP in a cooked capture. A frame that
     * ends inside its loopback or cooked header is instead an empty IP packet, which the parser reports as truncated.
     */
    public boolean hasPacket() {
        return current().hasPacket;
    }

    /** What the packet starts with. */
    public Link link() {
        return current().link;
    }

    /** The captured bytes, after any loopback or cooked header. */
    public int length() {
        return current().length;
    }

    /** The packet's original length, including any bytes that the capture cut off. */
    public int wireLength() {
        return current().wireLength;
    }

    /** The ids of any VLAN tags between a cooked header and the packet, outermost first. Allocates if there are any. */
    public List<Integer> cookedVlans() {
        return current().cookedVlans();
    }

    /**
     * Adds a copy of the packet, which the burst owns, with its time, wire length and link, and returns its index. Port
     * and headroom are the burst's current ones. Read the result back with {@link Burst#copyTo} or a {@link
     * CaptureWriter}.
     *
     * @throws IllegalStateException if the burst is full, or the frame has no packet
     * @throws CaptureException if the file has shrunk since it was opened
     */
    public int addTo(Burst burst) throws CaptureException {
        enter();
        try {
            if (!hasPacket()) {
                throw new IllegalStateException(
                        "frame " + frameNumber + " holds neither Ethernet nor IP; check hasPacket()");
            }
            Frames frames = Frames.of(burst);
            int origin = frames.origin & ~Descriptor.BARE_IP | (frame.link == Link.IP ? Descriptor.BARE_IP : 0);
            int index = frames.addCopy(frame.address, frame.length, origin);
            burst.setTime(index, frame.timeNanos);
            burst.setWireLength(index, frame.wireLength);
            return index;
        } catch (InternalError e) {
            throw fail(shrank(e));
        } finally {
            inUse.setRelease(false);
            Reference.reachabilityFence(this);
        }
    }

    /** How far reading has come, in the bytes of the file as stored; compressed ones, if it is gzipped. */
    public long bytesRead() {
        return input.storedPosition();
    }

    /** The file's size when it was opened, or -1 for a stream or pipe. */
    public long totalBytes() {
        return input.storedSize();
    }

    /** Closes the file or stream, and cannot fail. It may be called twice. Packets already in a burst are unaffected. */
    @Override
    public void close() {
        onFrame = false;
        if (!closed) {
            closed = true;
            input.close();
        }
    }

    private void enter() {
        if (!inUse.compareAndSet(false, true)) {
            throw new IllegalStateException("two threads are using one capture; open a reader for each");
        }
    }

    private Frame current() {
        if (!onFrame) {
            throw new IllegalStateException(
                    closed ? CLOSED : "there is no current frame; call next(), and stop when it returns false");
        }
        return frame;
    }

    private CaptureException fail(IOException cause) {
        onFrame = false;
        failure = new CaptureException(name, cause);
        return failure;
    }

    /** The JVM throws {@link InternalError} when a mapped page is no longer in the file. */
    private static IOException shrank(InternalError fault) {
        return new IOException("the file shrank or failed while it was being read", fault);
    }
}
