package io.millrace.cli.run;

import io.millrace.hash.Checksum;
import io.millrace.parser.Addresses;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.SimulatedPort;
import java.nio.ByteBuffer;
import java.util.Map;
import org.agrona.concurrent.UnsafeBuffer;

/** One side of a {@link WarmUp}: clients that send requests continuously, or servers that echo what they receive. */
final class WarmUpPort implements SimulatedPort, SimulatedPort.Queue {
    private static final int FRAMES = 16;
    private static final int SLOT_BYTES = HEADROOM + 128;
    private static final int FRAMES_PER_CONNECTION = 16;
    private static final long GATEWAY = Addresses.parseMac(WarmUp.GATEWAY_MAC);

    // From the start of the frame.
    private static final int TYPE = 12;
    private static final int IP = 14;
    private static final int IPV4_CHECKSUM = IP + 10;
    private static final int IPV4_ADDRESSES = IP + 12;
    private static final int IPV6_ADDRESSES = IP + 8;
    private static final int GROUP_BIT = 1;
    private static final int TYPE_IPV4 = 0x0800;
    private static final int TYPE_IPV6 = 0x86dd;

    private static final int TCP = 6;
    private static final int UDP = 17;
    private static final int TRANSPORT_BYTES = 20;
    private static final int TCP_FLAGS = 13;
    private static final int TCP_CHECKSUM = 16;
    private static final int SYN = 0x02;
    private static final int ACK = 0x10;

    private final ByteBuffer memory = ByteBuffer.allocateDirect(FRAMES * SLOT_BYTES);
    private final UnsafeBuffer view = new UnsafeBuffer(memory);
    private final int[] lengths = new int[FRAMES];
    /** How many connections the clients use, or 0 on the servers' side. */
    private final int connections;

    private int waiting;
    private int round;
    private long delivered;

    private WarmUpPort(int connections) {
        this.connections = connections;
    }

    static WarmUpPort clients(int connections) {
        return new WarmUpPort(connections);
    }

    static WarmUpPort servers() {
        return new WarmUpPort(0);
    }

    long delivered() {
        return delivered;
    }

    @Override
    public int receive(Burst burst) {
        if (connections > 0) {
            int first = round / FRAMES_PER_CONNECTION * FRAMES;
            // Bursts of one take other branches than full ones.
            for (int size = round % 4 == 3 ? 1 : FRAMES; waiting < size; waiting++) {
                request((first + waiting) % connections, round % FRAMES_PER_CONNECTION == 0);
            }
            round++;
        }
        burst.headroom(HEADROOM);
        for (int slot = 0; slot < waiting; slot++) {
            burst.add(memory, startOf(slot), lengths[slot]);
        }
        return waiting;
    }

    @Override
    public void release() {
        waiting = 0;
    }

    @Override
    public boolean send(Burst burst, int index) {
        int start = startOf(waiting);
        lengths[waiting] = burst.copyTo(index, memory, start);
        if ((memory.get(start) & GROUP_BIT) == 0) { // or else it is an announcement
            delivered++;
            if (connections == 0) {
                rewriteAsReply(start);
                waiting++;
            }
        }
        return true;
    }

    /** A quarter are IPv6, and a third UDP. */
    private void request(int connection, boolean first) {
        int proto = connection % 3 == 0 ? UDP : TCP;
        int start = startOf(waiting);
        memory.position(start).putLong(GATEWAY << 16 | 0x0200).putInt(3);
        if (connection % 4 == 0) {
            memory.putShort((short) TYPE_IPV6).putInt(6 << 28).putInt(TRANSPORT_BYTES << 16 | proto << 8 | 64);
            memory.putLong(0xfd00L << 48)
                    .putLong(5)
                    .putLong(0x2001_0db8_0007L << 16)
                    .putLong(7);
        } else {
            memory.putShort((short) TYPE_IPV4).putInt(0x45 << 24 | 20 + TRANSPORT_BYTES);
            memory.putInt(0).putInt(64 << 24 | proto << 16).putInt(0x0a00_0005).putInt(0xc633_6407);
        }
        memory.putShort((short) (20_000 + connection)).putShort((short) 80);
        if (proto == UDP) {
            memory.putInt(TRANSPORT_BYTES << 16 | 1).putLong(0).putInt(0);
        } else {
            memory.putInt(first ? 0 : 1)
                    .putInt(1)
                    .putInt(0x5000_ffff | (first ? SYN : ACK) << 16)
                    .putInt(0);
        }
        lengths[waiting] = memory.position() - start;
        writeChecksums(start, lengths[waiting]);
    }

    /**
     * Turns a request into its reply. Both sides' sequence numbers start at 0, so only a SYN's flags need to change.
     */
    private void rewriteAsReply(int frame) {
        boolean v4 = memory.getChar(frame + TYPE) == TYPE_IPV4;
        int addresses = frame + (v4 ? IPV4_ADDRESSES : IPV6_ADDRESSES);
        int addressBytes = v4 ? 4 : 16;
        int transport = addresses + 2 * addressBytes;
        swap(frame, 6);
        swap(addresses, addressBytes);
        swap(transport, 2);
        memory.put(transport + TCP_FLAGS, (byte) (memory.get(transport + TCP_FLAGS) | ACK));
        writeChecksums(frame, transport + TRANSPORT_BYTES - frame);
    }

    /**
     * Writes the IPv4 and TCP checksums, which the engine verifies on a SYN. In a UDP packet the TCP checksum's offset
     * is in the payload, so writing it is harmless.
     */
    private void writeChecksums(int frame, int length) {
        boolean v4 = memory.getChar(frame + TYPE) == TYPE_IPV4;
        int addresses = frame + (v4 ? IPV4_ADDRESSES : IPV6_ADDRESSES);
        int field = frame + length - TRANSPORT_BYTES + TCP_CHECKSUM;
        memory.putChar(field, (char) (TCP + TRANSPORT_BYTES)); // the rest of the pseudo-header
        memory.putChar(field, (char) Checksum.of(view, addresses, frame + length - addresses));
        if (v4) {
            memory.putChar(frame + IPV4_CHECKSUM, (char) 0);
            memory.putChar(frame + IPV4_CHECKSUM, (char) Checksum.of(view, frame + IP, 20));
        }
    }

    private void swap(int first, int bytes) {
        for (int at = first; at < first + bytes; at++) {
            byte held = memory.get(at);
            memory.put(at, memory.get(at + bytes)).put(at + bytes, held);
        }
    }

    private static int startOf(int slot) {
        return slot * SLOT_BYTES + HEADROOM;
    }

    @Override
    public void flush() {}

    @Override
    public Link link() {
        return Link.ETHERNET;
    }

    @Override
    public long mac() {
        return 0;
    }

    @Override
    public int mtu() {
        return 1500;
    }

    @Override
    public boolean isUp() {
        return true;
    }

    @Override
    public boolean isFallenBack() {
        return false;
    }

    @Override
    public int queueCount() {
        return 1;
    }

    @Override
    public PortQueue queue(int index) {
        return this;
    }

    @Override
    public Map<PortCounter, Long> counters() {
        return Map.of();
    }

    @Override
    public void close() {}
}
