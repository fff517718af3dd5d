package io.millrace.cli.socket;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.ports.internal.Messages;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/** Sends a request to a running process, and relays its reply as it arrives. */
public final class ControlClient implements RequestHandler {
    /** The running process had an internal error. The message is its report, of many lines. */
    public static final class RemoteError extends IOException {
        private static final long serialVersionUID = 1;

        RemoteError(String report) {
            super(report);
        }
    }

    private static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(5);

    private final Path socket;
    private final long pid;

    public ControlClient(Path socket, long pid) {
        this.socket = socket;
        this.pid = pid;
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        var responded = new CountDownLatch(1);
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            Threads.daemon("patience", () -> closeUnless(responded, channel)).start();
            ask(channel, request);
            var in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(channel)));
            relayFrame(in, reply, responded); // the server's first frame, which is empty unless it refuses
            upload(request.upload(), channel);
            while (relayFrame(in, reply, responded)) {
                reply.out().flush();
            }
        } finally {
            responded.countDown();
        }
    }

    private void ask(SocketChannel channel, Request request) throws CommandException {
        try {
            channel.connect(UnixDomainSocketAddress.of(socket));
        } catch (IOException e) {
            throw new CommandException(
                    "cannot reach process %d at %s: %s".formatted(pid, socket, Messages.reason(e)), e);
        }
        try {
            request.writeTo(new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(channel))));
        } catch (IOException refusedEarly) {
            // The server closed the socket early. Reading the reply reports why.
        }
    }

    private static void upload(InputStream upload, SocketChannel channel) {
        try {
            upload.transferTo(Channels.newOutputStream(channel));
        } catch (IOException refusedOrUnreadable) {
            // The reply will say what became of the upload.
        }
        try {
            channel.shutdownOutput();
        } catch (IOException alreadyAnswered) {
            // The server has already replied and closed, and the reply can still be read.
        }
    }

    /** Relays one frame of the reply. Returns false after the last. */
    private boolean relayFrame(DataInputStream in, Reply reply, CountDownLatch responded) throws IOException {
        int kind;
        byte[] bytes;
        try {
            kind = in.readUnsignedByte();
            responded.countDown();
            bytes = readBytes(in);
        } catch (ClosedChannelException e) {
            throw new CommandException(
                    "process %d has not answered in %d s; it may be stopped, and 'millrace stat' has its last counters"
                            .formatted(pid, RESPONSE_TIMEOUT.toSeconds()),
                    e);
        } catch (IOException e) {
            throw new CommandException(
                    "process %d broke off its answer: it has ended, or this command had stalled".formatted(pid), e);
        }
        switch (kind) {
            case FrameType.OUTPUT -> reply.out().write(bytes);
            case FrameType.NOTE -> reply.note(new String(bytes, UTF_8));
            case FrameType.DONE -> {}
            case FrameType.BAD_USAGE -> throw new UsageException(new String(bytes, UTF_8));
            case FrameType.INTERNAL_ERROR -> throw new RemoteError(new String(bytes, UTF_8));
            default -> throw new CommandException(new String(bytes, UTF_8));
        }
        return kind != FrameType.DONE;
    }

    private static byte[] readBytes(DataInputStream in) throws IOException {
        int length = in.readInt();
        if (length < 0 || length > FrameType.MAX_BYTES) {
            throw new ProtocolException("a frame of " + length + " bytes");
        }
        byte[] bytes = new byte[length];
        in.readFully(bytes);
        return bytes;
    }

    private static void closeUnless(CountDownLatch responded, SocketChannel channel) {
        try {
            if (Threads.sleepUnlessStopped(RESPONSE_TIMEOUT, responded)) {
                channel.close();
            }
        } catch (IOException alreadyBroken) {
            // The reader has failed too.
        }
    }
}
