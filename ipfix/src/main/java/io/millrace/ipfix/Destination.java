package io.millrace.ipfix;

import io.millrace.ipfix.internal.FileTransport;
import io.millrace.ipfix.internal.Transport;
import io.millrace.ipfix.internal.UdpTransport;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

/** Where an {@link IpfixExporter} sends its messages. Immutable; a value out of range is an {@link IllegalArgumentException}. */
public abstract sealed class Destination {
    private Destination() {}

    /**
     * A file of messages (RFC 5655), which is appended to and can be rotated by renaming. A new one is readable by its
     * owner alone. While it cannot be written, the export waits, and then catches up.
     */
    public static Destination file(Path file) {
        return new File(Objects.requireNonNull(file));
    }

    /** A collector. What cannot be sent to it is counted and dropped. */
    public static Udp udp(InetSocketAddress collector) {
        if (collector.isUnresolved()
                || collector.getPort() == 0
                || collector.getAddress().isAnyLocalAddress()) {
            throw new IllegalArgumentException("a collector needs an address and a port, unlike " + collector);
        }
        return new Udp(collector, Udp.DEFAULT_MTU, Udp.DEFAULT_RATE, Udp.DEFAULT_TEMPLATE_INTERVAL);
    }

    abstract Transport open() throws IOException;

    private static final class File extends Destination {
        private final Path path;

        File(Path path) {
            this.path = path;
        }

        @Override
        Transport open() throws IOException {
            return new FileTransport(path);
        }
    }

    /** A collector, and how to send to it. */
    public static final class Udp extends Destination {
        /** Every IPv6 path carries this much, and so does an IPv4 path through the usual tunnels. */
        private static final int DEFAULT_MTU = 1280;
        /** The size for a path of which nothing is known (RFC 7011, 10.3.3). */
        private static final int MIN_MTU = 512;

        private static final int DEFAULT_RATE = 10_000;
        private static final Duration DEFAULT_TEMPLATE_INTERVAL = Duration.ofSeconds(30);

        private final InetSocketAddress collector;
        private final int mtu;
        private final int rate;
        private final Duration templateInterval;

        private Udp(InetSocketAddress collector, int mtu, int rate, Duration templateInterval) {
            this.collector = collector;
            this.mtu = mtu;
            this.rate = rate;
            this.templateInterval = templateInterval;
        }

        /** The largest IP packet to send, from 512 to 65,535 bytes. By default 1,280. */
        public Udp mtu(int bytes) {
            if (bytes < MIN_MTU || bytes > 0xffff) {
                throw new IllegalArgumentException("the MTU must be 512 to 65535, not " + bytes);
            }
            return new Udp(collector, bytes, rate, templateInterval);
        }

        /** The most messages a second, since nothing else keeps UDP from overrunning a collector. By default 10,000. */
        public Udp rate(int messagesPerSecond) {
            if (messagesPerSecond < 1) {
                throw new IllegalArgumentException("the rate must be at least 1, not " + messagesPerSecond);
            }
            return new Udp(collector, mtu, messagesPerSecond, templateInterval);
        }

        /** How often the templates are sent again, from 100 ms to a day. By default 30 s. */
        public Udp templateInterval(Duration interval) {
            return new Udp(collector, mtu, rate, IpfixExporter.requireInterval(interval));
        }

        @Override
        Transport open() {
            return new UdpTransport(collector, mtu, rate, templateInterval);
        }
    }
}
