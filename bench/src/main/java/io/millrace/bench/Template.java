package io.millrace.bench;

import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;

/** A frame that is copied into a slot and given one client's address and port. Its checksums stay right. */
final class Template {
    private static final int LINE = 64;
    // From the start of the TCP header.
    static final int IPV4_CHECKSUM = -10;
    private static final int SEQ = 4;
    private static final int ACK = 8;
    static final int TCP_CHECKSUM = 16;

    final int length;

    private final ByteBuffer memory;
    private final long bytes;
    private final int addressOffset;
    private final int portOffset;
    private final int tcpOffset;
    private final boolean hasHeaderChecksum;
    // What each checksum covers, less the fields that write() replaces.
    private final long ipSum;
    private long tcpSum;

    private final long sumWithoutNumbers;

    Template(Shape shape, boolean fromClient, Frame segment) {
        byte[] frame = shape.enclose(segment.padTo(LINE)).bytes();
        length = frame.length;
        memory = BufferUtil.allocateDirectAligned(length + LINE, LINE).put(frame);
        bytes = BufferUtil.address(memory);
        tcpOffset = shape.tcpOffset();
        addressOffset = shape.addressOffset(fromClient);
        portOffset = tcpOffset + (fromClient ? 0 : 2);
        hasHeaderChecksum = shape != Shape.IPV6;
        long address = Checksum.word(~Slots.get32(bytes + addressOffset));
        ipSum = Checksum.sumOf(bytes + tcpOffset + IPV4_CHECKSUM) + address;
        tcpSum = Checksum.sumOf(bytes + tcpOffset + TCP_CHECKSUM) + address + (char) ~Slots.get16(bytes + portOffset);
        sumWithoutNumbers = tcpSum
                + Checksum.word(~Slots.get32(bytes + tcpOffset + SEQ))
                + Checksum.word(~Slots.get32(bytes + tcpOffset + ACK));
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
        Slots.put16(frame + tcpOffset + TCP_CHECKSUM, Checksum.of(tcpSum + Checksum.word(address) + port));
        if (hasHeaderChecksum) {
            Slots.put16(frame + tcpOffset + IPV4_CHECKSUM, Checksum.of(ipSum + Checksum.word(address)));
        }
    }

    /** For the frames that are written from now on. */
    void setNumbers(int seq, int ack) {
        Slots.put32(bytes + tcpOffset + SEQ, seq);
        Slots.put32(bytes + tcpOffset + ACK, ack);
        tcpSum = sumWithoutNumbers + Checksum.word(seq) + Checksum.word(ack);
    }
}
