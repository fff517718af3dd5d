package io.millrace.engine.internal.datapath;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Packet;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.MessageHandler;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.OneToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;

/**
 * Copies of packets that one worker keeps for later, first in, first out, in bounded memory. Each has a port and a time.
 *
 * <pre>
 *  0      8      12        16         20
 *  | time | port | missing | Ethernet | packet ...
 * </pre>
 */
final class PacketQueue {
    static final int HEADROOM = 512;

    private static final int MESSAGE_TYPE = 1;
    private static final int TIME = 0;
    private static final int PORT = TIME + Long.BYTES;
    private static final int MISSING = PORT + Integer.BYTES;
    private static final int ETHERNET = MISSING + Integer.BYTES;
    private static final int PACKET = ETHERNET + Integer.BYTES;

    /** The packet last taken, with headroom and not yet parsed. It may be added again. */
    final Packet packet = new Packet();

    int port;
    long time;

    private final OneToOneRingBuffer ring;
    private final long address;
    private final Scratch taken;
    private final MessageHandler reader = this::read;
    private int size;

    /** The largest packet that it takes is an eighth of its size. */
    PacketQueue(int bytes) {
        Scratch memory = new Scratch(bytes + RingBufferDescriptor.TRAILER_LENGTH);
        ring = new OneToOneRingBuffer(new UnsafeBuffer(memory.buffer()));
        address = memory.address;
        taken = new Scratch(HEADROOM + ring.maxMsgLength());
    }

    int size() {
        return size;
    }

    /** Whether a packet is small enough ever to be added. */
    boolean takes(Packet original) {
        return PACKET + original.length <= ring.maxMsgLength();
    }

    boolean add(Packet original, int portId, long nanos) {
        int offset = takes(original) ? ring.tryClaim(MESSAGE_TYPE, PACKET + original.length) : -1;
        if (offset < 0) {
            return false;
        }
        long at = address + offset;
        Memory.putLong(at + TIME, nanos);
        Memory.putInt(at + PORT, portId);
        Memory.putInt(at + MISSING, original.missing);
        Memory.putInt(at + ETHERNET, original.ethernet ? 1 : 0);
        Memory.copy(original.address, at + PACKET, original.length);
        ring.commit(offset);
        size++;
        return true;
    }

    void clear() {
        while (size > 0) {
            take();
        }
    }

    /** Only while the size is over 0. */
    Packet take() {
        if (ring.read(reader, 1) == 0) {
            ring.read(reader, 1); // the first met the padding at the end of the ring
        }
        size--;
        return packet;
    }

    @SuppressWarnings("UnusedVariable")
    private void read(int type, DirectBuffer buffer, int offset, int length) {
        long at = address + offset;
        time = Memory.getLong(at + TIME);
        port = Memory.getInt(at + PORT);
        packet.wrap(taken.address + HEADROOM, length - PACKET, HEADROOM, Memory.getInt(at + ETHERNET) != 0);
        packet.missing = Memory.getInt(at + MISSING);
        Memory.copy(at + PACKET, packet.address, packet.length);
    }
}
