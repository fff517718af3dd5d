package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.FragmentAssembler;
import io.aeron.Subscription;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.exceptions.AeronException;
import io.aeron.logbuffer.Header;
import java.io.Closeable;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.NoOpLock;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reliable UDP by Aeron: a subscription at this side's address, and a publication to the peer's. The media driver is embedded,
 * and runs inside {@link #poll}, so the whole stream takes one thread.
 */
public final class AeronTransport implements Transport, Closeable {
    static final int STREAM = Channel.MAGIC;

    /** The least that carries the longest frame. At most half of it is in flight, which bounds a stalled peer's backlog. */
    static final int TERM_BYTES = 1 << 20;

    /** Each reconnection of the peer's leaves its last stream here for a few seconds. */
    private static final int MAX_STREAMS = 8;

    /** The driver sends and receives about one datagram a cycle. */
    private static final int MAX_DRIVER_CYCLES = 64;

    private static final int MAX_FRAGMENTS = 64;

    /** Driver and client share a thread, so neither can outlive the other; a long pause must not look as if one had. */
    private static final long NEVER_NANOS = DAYS.toNanos(3650);

    private final InetSocketAddress listen;
    private final InetSocketAddress peer;
    private final Faults faults;
    private final DriverDirectory directory;
    private final MediaDriver driver;
    private final Aeron aeron;
    private final FragmentAssembler assembler = new FragmentAssembler(this::onFrame);
    private final UnsafeBuffer outgoing = new UnsafeBuffer();
    private final ByteBuffer incoming = ByteBuffer.allocate(Channel.MAX_FRAME_BYTES + 1);
    private Consumer<ByteBuffer> frames = frame -> {};
    private @Nullable RuntimeException handlerFailure;
    private @Nullable Subscription subscription;
    private @Nullable ExclusivePublication publication;

    /** It takes no port until {@link #connect}. */
    public AeronTransport(InetSocketAddress listen, InetSocketAddress peer, Faults faults) throws IOException {
        this.listen = listen;
        this.peer = peer;
        this.faults = faults;
        requireFree(new InetSocketAddress(listen.getAddress(), 0));
        directory = new DriverDirectory();
        MediaDriver launched = null;
        try {
            driver = launched = MediaDriver.launch(driverContext());
            aeron = Aeron.connect(clientContext(driver));
        } catch (RuntimeException e) {
            CloseHelper.quietCloseAll(launched, directory);
            throw new IOException("cannot start Aeron in " + directory.name() + ": " + e.getMessage(), e);
        }
    }

    public boolean isConnected() {
        return subscription != null;
    }

    /** Takes this side's port, and starts to call the peer. If it throws, it may be called again. */
    public void connect() throws IOException {
        requireFree(listen);
        try {
            subscription = aeron.addSubscription(
                    "aeron:udp?endpoint=" + text(listen),
                    STREAM,
                    null,
                    image -> assembler.freeSessionBuffer(image.sessionId()));
        } catch (AeronException e) {
            throw new IOException("cannot listen on " + text(listen) + ": " + e.getMessage(), e);
        }
        reconnect();
    }

    @Override
    public void reconnect() {
        if (subscription == null) {
            return;
        }
        CloseHelper.close(publication);
        publication = null;
        // The peer hears only the address that it knows this side by, which the route to it might not choose.
        String from = listen.getAddress().isAnyLocalAddress()
                ? ""
                : "|interface=" + text(new InetSocketAddress(listen.getAddress(), 0));
        try {
            publication = aeron.addExclusivePublication("aeron:udp?endpoint=" + text(peer) + from, STREAM);
        } catch (AeronException e) { // the next reconnection tries again
            onError(e);
        }
    }

    @Override
    public boolean offer(ByteBuffer frame) {
        outgoing.wrap(frame, frame.position(), frame.remaining());
        return publication != null && publication.offer(outgoing) > 0;
    }

    @Override
    public int poll(Consumer<ByteBuffer> handler) {
        frames = handler;
        int work = 0;
        for (int cycle = 0, done = 1; cycle < MAX_DRIVER_CYCLES && done > 0; cycle++) {
            done = driver.sharedAgentInvoker().invoke();
            work += done;
        }
        work += aeron.conductorAgentInvoker().invoke();
        work += subscription == null ? 0 : subscription.poll(assembler, MAX_FRAGMENTS);
        RuntimeException failure = handlerFailure;
        handlerFailure = null;
        if (failure != null) {
            throw failure;
        }
        return work;
    }

    @Override
    public void close() throws IOException {
        try (directory) {
            CloseHelper.closeAll(aeron, driver);
        }
    }

    private void onFrame(DirectBuffer buffer, int offset, int length, Header header) {
        int bytes = Math.min(length, incoming.capacity()); // still too long, if it was
        buffer.getBytes(offset, incoming.array(), 0, bytes);
        try {
            if (handlerFailure == null) {
                frames.accept(incoming.clear().limit(bytes));
            }
        } catch (RuntimeException e) {
            handlerFailure = e; // Aeron would swallow it, and go on as if the frame had been handled
        }
    }

    private MediaDriver.Context driverContext() {
        return new MediaDriver.Context()
                .aeronDirectoryName(directory.name())
                .threadingMode(ThreadingMode.INVOKER)
                .asyncTaskExecutorThreads(0)
                .receiveChannelEndpointSupplier((channel, dispatcher, status, context) ->
                        new PeerEndpoint(channel, dispatcher, status, context, peer.getAddress(), faults))
                .streamSessionLimit(MAX_STREAMS)
                .publicationTermBufferLength(TERM_BYTES)
                .termBufferSparseFile(true)
                .counterValuesBufferLength(1 << 20)
                .lowStorageWarningThreshold(0)
                .timerIntervalNs(MILLISECONDS.toNanos(100))
                .publicationLingerTimeoutNs(0)
                .imageLivenessTimeoutNs(2 * Channel.TIMEOUT_NANOS)
                .clientLivenessTimeoutNs(NEVER_NANOS)
                .publicationUnblockTimeoutNs(2 * NEVER_NANOS)
                .errorHandler(this::onError);
    }

    private Aeron.Context clientContext(MediaDriver embedded) {
        return new Aeron.Context()
                .aeronDirectoryName(directory.name())
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(embedded.sharedAgentInvoker())
                .clientLock(NoOpLock.INSTANCE)
                .driverTimeoutMs(NEVER_NANOS / 1_000_000)
                .errorHandler(this::onError); // the default one ends the JVM
    }

    private void onError(Throwable error) {
        String cause = error.toString().lines().findFirst().orElseThrow();
        // Aeron says "multicast" of any channel whose interface it cannot find.
        boolean noLink = cause.contains("Unable to find multicast interface");
        faults.note(Fault.TRANSPORT, noLink ? "no interface that is up has the address of " + text(listen) : cause);
    }

    private void requireFree(InetSocketAddress address) throws IOException {
        try {
            new DatagramSocket(address).close();
        } catch (SocketException e) {
            throw new IOException("cannot listen on " + text(listen) + ": " + e.getMessage(), e);
        }
    }

    private static String text(InetSocketAddress at) {
        String host = at.getAddress().getHostAddress();
        return (at.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + at.getPort();
    }
}
