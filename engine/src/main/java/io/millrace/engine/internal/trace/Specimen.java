package io.millrace.engine.internal.trace;

import io.millrace.engine.CapturedPacket;
import io.millrace.engine.Port;
import io.millrace.parser.Link;

/** A captured packet as its reader gets it. */
public final class Specimen implements CapturedPacket {
    private final Point point;
    private final Port port;
    private final Link link;
    private final long timeNanos;
    private final byte[] bytes;
    private final int wireLength;
    private final String trace;

    Specimen(Point point, Port port, Copy packet, long timeNanos, String trace) {
        this.point = point;
        this.port = port;
        this.timeNanos = timeNanos;
        this.trace = trace;
        link = packet.ethernet ? Link.ETHERNET : Link.IP;
        bytes = packet.toArray();
        wireLength = packet.wireLength;
    }

    @Override
    public Point point() {
        return point;
    }

    @Override
    public Port port() {
        return port;
    }

    @Override
    public Link link() {
        return link;
    }

    @Override
    public long timeNanos() {
        return timeNanos;
    }

    @Override
    public byte[] bytes() {
        return bytes.clone();
    }

    @Override
    public int wireLength() {
        return wireLength;
    }

    @Override
    public String trace() {
        return trace;
    }
}
