package io.millrace.ipfix.internal;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.nio.channels.DatagramChannel;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Sends each message as one datagram, at a limited rate (RFC 7011, 10.3). The socket is connected, so that the system
 * reports a collector that does not listen. It is opened late, since there may be no route at first.
 */
public final class UdpTransport extends Transport {
    private static final int UDP_HEADER_BYTES = 8;

    /** Messages that may go back to back. A socket's default buffer on Linux holds about ninety. */
    private static final int BURST = 16;

    /** Bounds what a lost template costs a busy export, in which the interval is very many messages. */
    private static final int MESSAGES_PER_TEMPLATES = 1000;

    private final InetSocketAddress collector;
    private final int maxMessageBytes;
    private final long gapNanos;
    private final long templateIntervalNanos;
    private @Nullable DatagramChannel channel;
    private long nextSendAt = System.nanoTime();
    private int sentSinceTemplates;

    public UdpTransport(InetSocketAddress collector, int mtu, int messagesPerSecond, Duration templateInterval) {
        this.collector = collector;
        maxMessageBytes = mtu - (collector.getAddress() instanceof Inet4Address ? 20 : 40) - UDP_HEADER_BYTES;
        gapNanos = TimeUnit.SECONDS.toNanos(1) / messagesPerSecond;
        templateIntervalNanos = templateInterval.toNanos();
    }

    @Override
    int maxMessageBytes() {
        return maxMessageBytes;
    }

    @Override
    boolean isReliable() {
        return false;
    }

    @Override
    long templateIntervalNanos() {
        return templateIntervalNanos;
    }

    @Override
    void send(Message message, boolean withTemplates) throws IOException {
        try {
            if (withTemplates || sentSinceTemplates >= MESSAGES_PER_TEMPLATES) {
                for (Message templates : message.templates()) {
                    write(templates);
                }
                sentSinceTemplates = 0;
            }
            if (message.records() > 0) {
                write(message);
                sentSinceTemplates++;
            }
        } catch (PortUnreachableException e) {
            throw new IOException("no collector listens there", e);
        } catch (IOException e) {
            close(); // the host may have lost the address that the socket was given
            throw e;
        }
    }

    @Override
    public void close() throws IOException {
        DatagramChannel open = channel;
        channel = null;
        if (open != null) {
            open.close();
        }
    }

    private void write(Message message) throws IOException {
        DatagramChannel open = channel;
        if (open == null) {
            channel = open = DatagramChannel.open();
            open.connect(collector);
        }
        awaitTurn();
        open.write(message.bytes());
    }

    /** This is real time, whatever the engine's clock is. */
    private void awaitTurn() {
        long now = System.nanoTime();
        nextSendAt = now + Math.max(nextSendAt - now, -BURST * gapNanos) + gapNanos;
        if (nextSendAt - now > 0) {
            LockSupport.parkNanos(nextSendAt - now);
        }
    }
}
