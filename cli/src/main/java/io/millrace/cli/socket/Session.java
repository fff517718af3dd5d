package io.millrace.cli.socket;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.policy.PolicyException;
import io.millrace.store.StateException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The server's side of one client: a request and its answer, on a thread that no other client needs. */
final class Session implements Reply {
    private static final long STALL_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final long KEEPALIVE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final long NOT_WAITING = Long.MIN_VALUE;

    private final SocketChannel channel;
    private final OutputStream out = new BufferedOutputStream(new Frames(), 1 << 16);
    private volatile long waitingSince = System.nanoTime();
    private volatile boolean stallTimeoutEnabled = true;
    private long lastSentNanos;

    Session(SocketChannel channel) {
        this.channel = channel;
    }

    /** {@code report} turns an internal error into the text of a bug report. */
    void serve(RequestHandler handler, Function<Throwable, String> report) {
        try (channel) {
            try {
                Request request = Request.readFrom(
                        new DataInputStream(new BufferedInputStream(Channels.newInputStream(channel))));
                stallTimeoutEnabled = false; // a pager may hold a list for as long as it likes
                out.flush(); // an empty frame tells the client that the server is responding
                handler.handle(request.withUpload(new Upload(request.upload())), this);
                end(FrameType.DONE, "");
            } catch (CommandException | PolicyException | StateException | ProtocolException e) {
                end(FrameType.BAD_INPUT, String.valueOf(e.getMessage()));
            } catch (UsageException e) {
                end(FrameType.BAD_USAGE, String.valueOf(e.getMessage()));
            } catch (RuntimeException | OutOfMemoryError e) {
                if (channel.isOpen()) { // or else it was cut off, perhaps as the engine closed
                    end(FrameType.INTERNAL_ERROR, report.apply(e));
                }
            }
        } catch (IOException clientHasGone) {
            // There is nobody to tell.
        }
    }

    /** Does not block, since the line fits the empty socket. */
    void refuse(String cause) {
        try (channel) {
            send(FrameType.BAD_INPUT, cause);
        } catch (IOException clientHasGone) {
            // There is nobody to tell.
        }
    }

    @Override
    public long stalledNanos() {
        long since = waitingSince;
        return since == NOT_WAITING ? 0 : System.nanoTime() - since;
    }

    boolean isOverdue() {
        return stallTimeoutEnabled && stalledNanos() > STALL_TIMEOUT_NANOS;
    }

    @Override
    public void disconnect() {
        try {
            channel.close();
        } catch (IOException alreadyBroken) {
            // The channel is unusable either way.
        }
    }

    @Override
    public OutputStream out() {
        return out;
    }

    @Override
    public void note(String line) throws IOException {
        out.flush();
        send(FrameType.NOTE, line);
    }

    @Override
    public void enableStallTimeout() {
        stallTimeoutEnabled = true;
    }

    @Override
    public void checkConnected() throws IOException {
        if (System.nanoTime() - lastSentNanos > KEEPALIVE_NANOS) {
            out.flush();
        }
    }

    private void end(int kind, String text) throws IOException {
        out.flush();
        send(kind, text);
    }

    private void send(int kind, String text) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        send(kind, bytes, 0, Math.min(bytes.length, FrameType.MAX_BYTES));
    }

    private void send(int kind, byte[] bytes, int offset, int length) throws IOException {
        ByteBuffer frame = ByteBuffer.allocate(FrameType.HEADER_BYTES + length);
        frame.put((byte) kind).putInt(length).put(bytes, offset, length).flip();
        waitingSince = System.nanoTime();
        while (frame.hasRemaining()) {
            channel.write(frame);
        }
        waitingSince = NOT_WAITING;
        lastSentNanos = System.nanoTime();
    }

    /** Reads the client's upload, and counts time spent waiting for it as a stall. */
    private final class Upload extends FilterInputStream {
        Upload(InputStream socket) {
            super(socket);
        }

        @Override
        public int read() throws IOException {
            var one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            waitingSince = System.nanoTime();
            int count = in.read(bytes, offset, length);
            waitingSince = NOT_WAITING;
            return count;
        }
    }

    private final class Frames extends OutputStream {
        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            for (int done = 0; done < length; done += FrameType.MAX_BYTES) {
                send(FrameType.OUTPUT, bytes, offset + done, Math.min(length - done, FrameType.MAX_BYTES));
            }
        }

        @Override
        public void flush() throws IOException {
            send(FrameType.OUTPUT, "");
        }
    }
}
