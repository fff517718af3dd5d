package io.millrace.engine.internal.datapath;

import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.ExceptionQueue;
import io.millrace.engine.internal.base.Settings;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.agrona.concurrent.MessageHandler;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.ManyToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;

/**
 * The exception queue. Fairness is by dynamic threshold (Choudhury and Hahne, 1998): a port may add only while it holds
 * less than is free, so n greedy ports leave 1/(n + 1) for everyone else. Copies stop at half of that, so that they
 * leave room for the same port's punts.
 */
public final class ExceptionRing implements ExceptionQueue {
    private static final int MESSAGE_TYPE = 1;
    private static final int MAC_BYTES = 12;

    private final ManyToOneRingBuffer ring;
    private final long address;
    private final int vlan;
    private final ExceptionEntry entry;
    private final AtomicBoolean polling = new AtomicBoolean();
    private final MessageHandler reader;
    private Consumer<ExceptionPacket> handler = packet -> {};

    public ExceptionRing(int bytes, int vlan, Ports ports) {
        Scratch memory = allocate(bytes);
        ring = new ManyToOneRingBuffer(new UnsafeBuffer(memory.buffer()));
        address = memory.address;
        this.vlan = vlan;
        entry = new ExceptionEntry(ports, memory.buffer());
        reader = (type, buffer, offset, length) -> {
            entry.show(buffer, offset, length);
            entry.chargedPort().exceptionBytes.addAndGet(-length);
            handler.accept(entry);
        };
    }

    @Override
    public int poll(Consumer<ExceptionPacket> packetHandler, int limit) {
        Objects.requireNonNull(packetHandler);
        if (!polling.compareAndSet(false, true)) {
            throw new IllegalStateException("the exception queue has one reader at a time");
        }
        try {
            handler = packetHandler;
            int count = ring.read(reader, limit);
            // A read stops at the end of the ring.
            return count < limit ? count + ring.read(reader, limit - count) : count;
        } finally {
            entry.hide();
            polling.set(false);
        }
    }

    /** False if there is no room. */
    boolean punt(Packet packet, int ingress, PortState charged, long now, boolean byProgram, long userData) {
        int offset = claim(packet, ingress, charged, now, userData, false);
        if (offset >= 0) {
            ExceptionEntry.writeTcp(
                    address + offset, 0, byProgram ? ExceptionEntry.PUNTED_BY_PROGRAM : ExceptionEntry.PUNTED, 0, 0);
            ring.commit(offset);
        }
        return offset >= 0;
    }

    /** Copies a segment that a protected flow has just tracked. False if there is no room. */
    @SuppressWarnings("EnumOrdinal") // the numbers never leave the process
    boolean copy(Packet packet, int ingress, PortState charged, long now, Connections table, long flow) {
        int index = FlowRecord.connection(flow);
        int offset = claim(packet, ingress, charged, now, table.extras.get(index, Extras.USER_DATA), true);
        if (offset >= 0) {
            ExceptionEntry.writeTcp(
                    address + offset,
                    table.handle(index),
                    Tracker.state(ConnectionRecord.tcp(table.record(index))).ordinal(),
                    Side.nextSeq(FlowRecord.tcpSide(flow)),
                    Side.nextSeq(FlowRecord.tcpSide(table.flow(table.record(index), !FlowRecord.isReply(flow)))));
            ring.commit(offset);
        }
        return offset >= 0;
    }

    private static Scratch allocate(int bytes) {
        try {
            return new Scratch(bytes + RingBufferDescriptor.TRAILER_LENGTH);
        } catch (OutOfMemoryError e) {
            throw new IllegalStateException(
                    "no direct memory for an exception queue of %,d bytes; lower exceptionQueueBytes or raise -XX:MaxDirectMemorySize"
                            .formatted(bytes),
                    e);
        }
    }

    /** Writes all of a message but its TCP fields. Returns its offset, for the caller to commit; or -1. */
    private int claim(Packet packet, int ingress, PortState charged, long now, long userData, boolean isCopy) {
        boolean tagged = vlan != Settings.NO_VLAN && packet.ethernet;
        int bytes = ExceptionEntry.HEADER_BYTES + packet.length + (tagged ? Wire.VLAN_BYTES : 0);
        int share = (ring.capacity() - ring.size()) >> (isCopy ? 1 : 0);
        int offset = bytes > ring.maxMsgLength() || charged.exceptionBytes.get() + bytes > share
                ? -1
                : ring.tryClaim(MESSAGE_TYPE, bytes);
        if (offset < 0) {
            return -1;
        }
        charged.exceptionBytes.addAndGet(bytes);
        long at = address + offset;
        ExceptionEntry.write(
                at, now, userData, ingress & Descriptor.MAX_PORT, packet.ethernet, charged.id(), packet.missing);

        writeFrame(packet, tagged, at + ExceptionEntry.HEADER_BYTES);
        return offset;
    }

    /** Takes our tag off a frame that comes back from a controller. */
    public void unmark(Packet packet) {
        if (vlan != Settings.NO_VLAN
                && packet.ethernet
                && packet.length >= Wire.ETHERNET_BYTES + Wire.VLAN_BYTES
                && (Memory.i32(packet.address + MAC_BYTES) & 0xffff0fff) == tag()) {
            Memory.copy(packet.address, packet.address + Wire.VLAN_BYTES, MAC_BYTES);
            packet.address += Wire.VLAN_BYTES;
            packet.headroom += Wire.VLAN_BYTES;
            packet.length -= Wire.VLAN_BYTES;
        }
    }

    private void writeFrame(Packet packet, boolean tagged, long to) {
        if (!tagged) {
            Memory.copy(packet.address, to, packet.length);
            return;
        }
        Memory.copy(packet.address, to, MAC_BYTES);
        Memory.put32(to + MAC_BYTES, tag());
        Memory.copy(packet.address + MAC_BYTES, to + MAC_BYTES + Wire.VLAN_BYTES, packet.length - MAC_BYTES);
    }

    private int tag() {
        return Wire.TPID_CUSTOMER << 16 | vlan;
    }
}
