package io.millrace.bench;

import io.millrace.testkit.Frame;

/** The headers that a workload's TCP segments have. */
enum Shape {
    IPV4("10.0.0.0:20000", "198.51.100.1:443"),
    /** The server is that of {@link #IPV4}, under {@code 2001:db8:64::/96}. */
    IPV6("[fd00::]:20000", "[2001:db8:64::c633:6401]:443"),
    /** TCP in VXLAN in Geneve. */
    THREE_GROUPS("10.0.0.0:20000", "198.51.100.1:443");

    final String client;
    final String server;

    Shape(String client, String server) {
        this.client = client;
        this.server = server;
    }

    Frame segment(boolean fromClient) {
        return (fromClient ? Frame.tcp(client, server) : Frame.tcp(server, client)).window(65_535);
    }

    Frame enclose(Frame segment) {
        return switch (this) {
            case IPV4, IPV6 -> segment;
            // A tunnel may leave out its UDP checksum, so a template has only the segment's own to keep right.
            case THREE_GROUPS ->
                segment.inVxlan("192.0.2.2", "192.0.2.1", 100)
                        .noChecksum()
                        .inGeneve("192.0.2.3", "192.0.2.4", 7)
                        .noChecksum();
        };
    }

    int tcpOffset() {
        return switch (this) {
            case IPV4 -> 34;
            case IPV6 -> 54;
            case THREE_GROUPS -> 134;
        };
    }

    /** Of the address's last four bytes. */
    int addressOffset(boolean source) {
        return tcpOffset() - 4 - (source ? (this == IPV6 ? 16 : 4) : 0);
    }
}
