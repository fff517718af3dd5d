package io.millrace.engine.internal.observe;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Packet;
import java.util.Arrays;

/** The start of a packet, on the heap, where it outlives its burst. Reused. */
public final class PacketCopy {
    /** Enough for three groups of ordinary headers. */
    static final int HEADER_BYTES = 384;

    private final byte[] bytes;
    private int length;
    int wireLength;
    boolean ethernet;

    public PacketCopy(int capacity) {
        bytes = new byte[capacity];
    }

    /** {@code whole} is false where the headers will do. */
    public void take(Packet packet, boolean whole) {
        length = Math.min(packet.length, whole ? bytes.length : HEADER_BYTES);
        Memory.copy(packet.address, bytes, 0, length);
        wireLength = packet.length + packet.missing;
        ethernet = packet.ethernet;
    }

    void take(PacketCopy other) {
        length = Math.min(other.length, bytes.length);
        System.arraycopy(other.bytes, 0, bytes, 0, length);
        wireLength = other.wireLength;
        ethernet = other.ethernet;
    }

    byte[] toArray() {
        return Arrays.copyOf(bytes, length);
    }

    /** Its headers, parsed, in scratch memory of {@link #HEADER_BYTES}. */
    Packet parseIn(Scratch scratch) {
        int kept = Math.min(length, HEADER_BYTES);
        Memory.copy(bytes, 0, scratch.address, kept);
        Packet packet = new Packet();
        packet.wrap(scratch.address, kept, 0, ethernet);
        packet.missing = wireLength - kept;
        packet.parse();
        return packet;
    }
}
