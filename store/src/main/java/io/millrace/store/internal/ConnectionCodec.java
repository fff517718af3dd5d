package io.millrace.store.internal;

import static io.millrace.engine.internal.persist.SavedConnection.REPLY;
import static io.millrace.engine.internal.persist.SavedConnection.REQUEST;

import io.millrace.engine.Address;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.parser.internal.Wire;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * Encodes and decodes the body of a connection's record. Both directions add {@code shift} to every time.
 *
 * <pre>
 *  | flags | ingress | port | [peer] | depth | groups ... | leaving | count | mappings ... | created | traffic | [TCP] |
 * </pre>
 */
final class ConnectionCodec {
    private static final int HAIRPIN = 1;
    private static final int INSTALLED = 2;
    private static final int HAS_PEER = 4;

    private final NameCodec ingress = new NameCodec();
    private final NameCodec port = new NameCodec();
    private final NameCodec peer = new NameCodec();

    void write(SavedConnection saved, long shift, ByteBuffer out) {
        out.put((byte) ((saved.hairpinned ? HAIRPIN : 0)
                | (saved.installed ? INSTALLED : 0)
                | (saved.peer != null ? HAS_PEER : 0)));
        ingress.write(saved.ingress, out);
        port.write(saved.port, out);
        if (saved.peer != null) {
            peer.write(saved.peer, out);
        }
        out.put((byte) saved.request.depth);
        for (int i = 0; i < saved.request.depth; i++) {
            GroupCodec.write(saved.request.groups[i], out);
        }
        GroupCodec.write(saved.leaving, out);
        writeMappings(saved, out);
        out.putLong(shifted(saved.created, shift));
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            out.putLong(shifted(saved.lastSeen[direction], shift));
            Fields.putCount(out, saved.packets[direction]);
            Fields.putCount(out, saved.bytes[direction]);
        }
        if (saved.request.innermost().proto == Wire.TCP) {
            TcpCodec.write(saved.tcp, out);
        }
    }

    /** Returns false unless the bytes are exactly one record. The engine checks whether its values make sense. */
    boolean read(ByteBuffer in, long shift, SavedConnection saved) {
        try {
            readFields(in, shift, saved);
            return !in.hasRemaining();
        } catch (BufferUnderflowException | IllegalArgumentException malformed) {
            return false;
        }
    }

    /** Adds with saturation, because a time that wrapped round would make an old connection look young. */
    static long shifted(long time, long shift) {
        long sum = time + shift;
        boolean wrapped = ((time ^ sum) & (shift ^ sum)) < 0;
        return !wrapped ? sum : shift < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
    }

    private void readFields(ByteBuffer in, long shift, SavedConnection saved) {
        int flags = Fields.atMost(Fields.u8(in), HAIRPIN | INSTALLED | HAS_PEER);
        saved.hairpinned = (flags & HAIRPIN) != 0;
        saved.installed = (flags & INSTALLED) != 0;
        saved.ingress = ingress.read(in);
        saved.port = port.read(in);
        saved.peer = (flags & HAS_PEER) != 0 ? peer.read(in) : null;
        saved.request.depth = Fields.atMost(Fields.u8(in), saved.request.groups.length);
        for (int i = 0; i < saved.request.depth; i++) {
            GroupCodec.read(in, saved.request.groups[i]);
        }
        GroupCodec.read(in, saved.leaving);
        readMappings(in, saved);
        saved.created = shifted(in.getLong(), shift);
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            saved.lastSeen[direction] = shifted(in.getLong(), shift);
            saved.packets[direction] = Fields.count(in);
            saved.bytes[direction] = Fields.count(in);
        }
        if (saved.request.depth > 0 && saved.request.innermost().proto == Wire.TCP) {
            TcpCodec.read(in, saved.tcp);
        }
    }

    private static void writeMappings(SavedConnection saved, ByteBuffer out) {
        out.put((byte) saved.leases);
        for (int i = 0; i < saved.leases; i++) {
            Address address = saved.leaseAddresses[i];
            Fields.putAddress(out.put((byte) address.version()), address.version(), address.high(), address.low());
            out.putShort((short) saved.leasePorts[i]);
        }
    }

    private static void readMappings(ByteBuffer in, SavedConnection saved) {
        saved.leases = Fields.atMost(Fields.u8(in), saved.leasePorts.length);
        for (int i = 0; i < saved.leases; i++) {
            int version = Fields.u8(in);
            saved.leaseAddresses[i] =
                    Address.of(version, Fields.addressHigh(in, version), Fields.addressLow(in, version));
            saved.leasePorts[i] = Fields.u16(in);
        }
    }
}
