package io.millrace.engine.internal.persist;

import static io.millrace.engine.internal.persist.SavedConnection.REPLY;
import static io.millrace.engine.internal.persist.SavedConnection.REQUEST;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Wire;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * Encodes and decodes the body of a connection's record. Both directions add {@code shift} to every time.
 *
 * <pre>
 *  | flags | ingress | port | [peer] | depth | groups ... | leaving | count | mappings ... | created | traffic | [TCP] |
 *  | [IP bytes] | [TCP flags] | [user data] |
 * </pre>
 *
 * <p>The second row is new in format 2. A record's own flags say whether it is there, so the reader needs no format
 * number: a directory may hold segments of both formats, and a damaged segment may have lost the trailer with its number.
 */
public final class ConnectionCodec {
    private static final int HAIRPIN = 1;
    private static final int INSTALLED = 2;
    private static final int HAS_PEER = 4;
    /** Set in every record since format 2. A TCP connection then has its flags too. */
    private static final int HAS_IP_BYTES = 8;

    private static final int HAS_USER_DATA = 16;
    private static final int ALL_FLAGS = HAIRPIN | INSTALLED | HAS_PEER | HAS_IP_BYTES | HAS_USER_DATA;

    private final NameCodec ingress = new NameCodec();
    private final NameCodec port = new NameCodec();
    private final NameCodec peer = new NameCodec();

    public void write(SavedConnection saved, long shift, ByteBuffer out) {
        out.put((byte) ((saved.hairpinned ? HAIRPIN : 0)
                | (saved.installed ? INSTALLED : 0)
                | (saved.peer != null ? HAS_PEER : 0)
                | HAS_IP_BYTES
                | (saved.userData != 0 ? HAS_USER_DATA : 0)));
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
        if (isTcp(saved)) {
            TcpCodec.write(saved.tcp, out);
        }
        writeIpBytes(saved, out);
        if (isTcp(saved)) {
            out.put((byte) saved.tcpFlags[REQUEST]).put((byte) saved.tcpFlags[REPLY]);
        }
        if (saved.userData != 0) {
            out.putLong(saved.userData);
        }
    }

    /** Returns false unless the bytes are exactly one record. The engine checks whether its values make sense. */
    public boolean read(ByteBuffer in, long shift, SavedConnection saved) {
        try {
            readFields(in, shift, saved);
            return !in.hasRemaining();
        } catch (BufferUnderflowException | IllegalArgumentException malformed) {
            return false;
        }
    }

    /** Adds with saturation, because a time that wrapped round would make an old connection look young. */
    public static long shifted(long time, long shift) {
        long sum = time + shift;
        boolean wrapped = ((time ^ sum) & (shift ^ sum)) < 0;
        return !wrapped ? sum : shift < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
    }

    private void readFields(ByteBuffer in, long shift, SavedConnection saved) {
        int flags = Fields.atMost(Fields.u8(in), ALL_FLAGS);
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
        if (isTcp(saved)) {
            TcpCodec.read(in, saved.tcp);
        }
        // The caller reuses the connection, so a field that this record lacks must be set too.
        boolean hasIpBytes = (flags & HAS_IP_BYTES) != 0;
        if (hasIpBytes) {
            readIpBytes(in, saved);
        } else {
            IpBytesEstimate.fill(saved);
        }
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            saved.tcpFlags[direction] = hasIpBytes && isTcp(saved) ? Fields.u8(in) : 0;
        }
        saved.userData = (flags & HAS_USER_DATA) != 0 ? in.getLong() : 0;
    }

    private static boolean isTcp(SavedConnection saved) {
        return saved.request.depth > 0 && saved.request.innermost().proto == Wire.TCP;
    }

    /** Writes how far the IP bytes fall short of the frame bytes, which is usually the smaller number. */
    private static void writeIpBytes(SavedConnection saved, ByteBuffer out) {
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            Fields.putCount(out, saved.bytes[direction] - saved.ipBytes[direction]);
        }
    }

    private static void readIpBytes(ByteBuffer in, SavedConnection saved) {
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            saved.ipBytes[direction] = saved.bytes[direction] - Fields.count(in);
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
