package io.millrace.engine.internal.observe;

import io.millrace.engine.CapturedPacket;
import io.millrace.engine.Port;
import io.millrace.parser.Link;

/** A captured packet as its reader gets it. */
@SuppressWarnings("ArrayRecordComponent") // nobody else has the array, and the accessor copies it
public record CapturedCopy(
        Point point, Port port, Link link, long timeNanos, byte[] bytes, int wireLength, String trace)
        implements CapturedPacket {
    @Override
    public byte[] bytes() {
        return bytes.clone();
    }
}
