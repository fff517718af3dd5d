package io.millrace.bench;

import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;

/** A frame that is copied into a slot and given one client's address and port. Its checksums are left as they were. */
final class Template {
    private static final int LINE = 64;

    final int length;

    private final ByteBuffer memory;
    private final long bytes;
    private final int addressOffset;
    private final int portOffset;
    private final int tcpOffset;

    Template(Shape shape, boolean fromClient, Frame segment) {
        byte[] frame = shape.enclose(segment.padTo(LINE)).bytes();
        length = frame.length;
        memory = BufferUtil.allocateDirectAligned(length + LINE, LINE).put(frame);
        bytes = BufferUtil.address(memory);
        tcpOffset = shape.tcpOffset();
        addressOffset = shape.addressOffset(fromClient);
        portOffset = tcpOffset + (fromClient ? 0 : 2);
    }

    /** A segment with no payload, in a frame of at least 64 bytes. */
    static Template of(Shape shape, boolean fromClient, String flags, int seq, int ack) {
        return new Template(
                shape,
                fromClient,
                shape.segment(fromClient).flags(flags).seq(seq).ack(ack));
    }

    void write(long frame, int address, int port) {
        Slots.copyLine(bytes, frame);
        if (length > LINE) {
            UnsafeApi.copyMemory(bytes + LINE, frame + LINE, length - LINE);
        }
        Slots.put32(frame + addressOffset, address);
        Slots.put16(frame + portOffset, port);
    }

    void setNumbers(long frame, int seq, int ack) {
        Slots.put32(frame + tcpOffset + 4, seq);
        Slots.put32(frame + tcpOffset + 8, ack);
    }
}
