package io.millrace.engine.internal.export;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.Endpoint;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import org.agrona.DirectBuffer;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.MutableDirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Connection}'s values in a buffer, where they outlast the worker's snapshot. An instance is a reusable view of
 * one, and its accessors mean what the connection's do, with {@code client} choosing the side.
 *
 * <pre>
 *  0             96                   176       224                                          236
 *  | 4 endpoints | counts, by 2 sides | 6 longs | protocol, VLAN, drop, TCP state, 4 bytes    | port's name ... |
 * </pre>
 *
 * The port goes by its name, since it may have been removed by the time that the copy is read.
 */
@SuppressWarnings("EnumOrdinal") // a copy never leaves this process
public final class ConnectionCopy {
    private static final Side[] SIDES = Side.values();
    private static final DropReason[] DROPS = DropReason.values();
    private static final TcpState[] TCP_STATES = TcpState.values();
    private static final short NONE = -1;

    // Offsets within an endpoint.
    private static final int HIGH = 0;
    private static final int LOW = HIGH + Long.BYTES;
    private static final int VERSION = LOW + Long.BYTES;
    private static final int PORT = VERSION + Integer.BYTES;
    private static final int ENDPOINT_BYTES = PORT + Integer.BYTES;

    // Each count is a pair: the client's, and then the server's.
    private static final int PAIR_BYTES = 2 * Long.BYTES;
    private static final int PACKETS = 4 * ENDPOINT_BYTES;
    private static final int FRAME_BYTES = PACKETS + PAIR_BYTES;
    private static final int IP_BYTES = FRAME_BYTES + PAIR_BYTES;
    private static final int RESTORED_PACKETS = IP_BYTES + PAIR_BYTES;
    private static final int RESTORED_IP_BYTES = RESTORED_PACKETS + PAIR_BYTES;

    private static final int ID = RESTORED_IP_BYTES + PAIR_BYTES;
    private static final int TIMES_RESTORED = ID + Long.BYTES;
    private static final int USER_DATA = TIMES_RESTORED + Long.BYTES;
    private static final int CREATED = USER_DATA + Long.BYTES;
    private static final int LAST_SEEN = CREATED + Long.BYTES;
    private static final int LAST_DROP_TIME = LAST_SEEN + Long.BYTES;
    private static final int PROTOCOL = LAST_DROP_TIME + Long.BYTES;
    private static final int VLAN = PROTOCOL + Short.BYTES;
    private static final int LAST_DROP = VLAN + Short.BYTES;
    private static final int TCP_STATE = LAST_DROP + Short.BYTES;
    private static final int OUTBOUND = TCP_STATE + Short.BYTES;
    private static final int CLIENT_SENT_FIRST = OUTBOUND + Byte.BYTES;
    private static final int CLIENT_TCP_FLAGS = CLIENT_SENT_FIRST + Byte.BYTES;
    private static final int SERVER_TCP_FLAGS = CLIENT_TCP_FLAGS + Byte.BYTES;
    private static final int PORT_NAME = SERVER_TCP_FLAGS + Byte.BYTES;

    private final MutableDirectBuffer own = new ExpandableArrayBuffer();
    private DirectBuffer buffer = own;
    private int at;
    private int length;
    private String portName = "";

    public ConnectionCopy() {}

    /** Copies a connection into this view's own memory. */
    public ConnectionCopy of(Connection connection) {
        write(connection, own, 0);
        return wrap(own, 0, lengthOf(connection));
    }

    static int lengthOf(Connection connection) {
        return PORT_NAME + Character.BYTES * connection.port().name().length();
    }

    static void write(Connection connection, MutableDirectBuffer to, int at) {
        for (Side side : SIDES) {
            int endpoint = at + offsetOf(side);
            to.putLong(endpoint + HIGH, connection.addressHigh(side));
            to.putLong(endpoint + LOW, connection.addressLow(side));
            to.putInt(endpoint + VERSION, connection.ipVersion(side));
            to.putInt(endpoint + PORT, connection.portNumber(side));
        }
        putPair(to, at + PACKETS, connection.clientPackets(), connection.serverPackets());
        putPair(to, at + FRAME_BYTES, connection.clientBytes(), connection.serverBytes());
        putPair(to, at + IP_BYTES, connection.clientIpBytes(), connection.serverIpBytes());
        putPair(to, at + RESTORED_PACKETS, connection.restoredClientPackets(), connection.restoredServerPackets());
        putPair(to, at + RESTORED_IP_BYTES, connection.restoredClientIpBytes(), connection.restoredServerIpBytes());
        to.putLong(at + ID, connection.id());
        to.putLong(at + TIMES_RESTORED, connection.timesRestored());
        to.putLong(at + USER_DATA, connection.userData());
        to.putLong(at + CREATED, connection.createdNanos());
        to.putLong(at + LAST_SEEN, connection.lastSeenNanos());
        to.putLong(at + LAST_DROP_TIME, connection.lastDropNanos());
        to.putShort(at + PROTOCOL, (short) connection.protocol());
        to.putShort(at + VLAN, (short) connection.vlan());
        putConstant(to, at + LAST_DROP, connection.lastDrop());
        putConstant(to, at + TCP_STATE, connection.tcpState());
        to.putByte(at + OUTBOUND, (byte) (connection.isOutbound() ? 1 : 0));
        to.putByte(at + CLIENT_SENT_FIRST, (byte) (connection.clientSentFirst() ? 1 : 0));
        to.putByte(at + CLIENT_TCP_FLAGS, (byte) connection.clientTcpFlags());
        to.putByte(at + SERVER_TCP_FLAGS, (byte) connection.serverTcpFlags());
        String port = connection.port().name();
        for (int i = 0; i < port.length(); i++) {
            to.putChar(at + PORT_NAME + Character.BYTES * i, port.charAt(i));
        }
    }

    ConnectionCopy wrap(DirectBuffer holder, int offset, int bytes) {
        buffer = holder;
        at = offset;
        length = bytes;
        return this;
    }

    public long id() {
        return buffer.getLong(at + ID);
    }

    /** It allocates only if the last copy that was asked had another port. */
    public String portName() {
        int chars = (length - PORT_NAME) / Character.BYTES;
        boolean same = portName.length() == chars;
        for (int i = 0; same && i < chars; i++) {
            same = portName.charAt(i) == charOfName(i);
        }
        if (!same) {
            var name = new StringBuilder(chars);
            for (int i = 0; i < chars; i++) {
                name.append(charOfName(i));
            }
            portName = name.toString();
        }
        return portName;
    }

    public boolean isOutbound() {
        return buffer.getByte(at + OUTBOUND) != 0;
    }

    public boolean clientSentFirst() {
        return buffer.getByte(at + CLIENT_SENT_FIRST) != 0;
    }

    public int protocol() {
        return buffer.getShort(at + PROTOCOL);
    }

    public int vlan() {
        return buffer.getShort(at + VLAN);
    }

    public Endpoint endpoint(Side side) {
        return new Endpoint(Address.of(ipVersion(side), addressHigh(side), addressLow(side)), portNumber(side));
    }

    public int ipVersion(Side side) {
        return buffer.getInt(at + offsetOf(side) + VERSION);
    }

    public long addressHigh(Side side) {
        return buffer.getLong(at + offsetOf(side) + HIGH);
    }

    public long addressLow(Side side) {
        return buffer.getLong(at + offsetOf(side) + LOW);
    }

    public int portNumber(Side side) {
        return buffer.getInt(at + offsetOf(side) + PORT);
    }

    public long packets(boolean client) {
        return ofPair(PACKETS, client);
    }

    public long frameBytes(boolean client) {
        return ofPair(FRAME_BYTES, client);
    }

    public long ipBytes(boolean client) {
        return ofPair(IP_BYTES, client);
    }

    public long timesRestored() {
        return buffer.getLong(at + TIMES_RESTORED);
    }

    public long restoredPackets(boolean client) {
        return ofPair(RESTORED_PACKETS, client);
    }

    public long restoredIpBytes(boolean client) {
        return ofPair(RESTORED_IP_BYTES, client);
    }

    public int tcpFlags(boolean client) {
        return Byte.toUnsignedInt(buffer.getByte(at + (client ? CLIENT_TCP_FLAGS : SERVER_TCP_FLAGS)));
    }

    public long userData() {
        return buffer.getLong(at + USER_DATA);
    }

    public long createdNanos() {
        return buffer.getLong(at + CREATED);
    }

    public long lastSeenNanos() {
        return buffer.getLong(at + LAST_SEEN);
    }

    public @Nullable DropReason lastDrop() {
        return constant(LAST_DROP, DROPS);
    }

    public long lastDropNanos() {
        return buffer.getLong(at + LAST_DROP_TIME);
    }

    public @Nullable TcpState tcpState() {
        return constant(TCP_STATE, TCP_STATES);
    }

    private char charOfName(int index) {
        return buffer.getChar(at + PORT_NAME + Character.BYTES * index);
    }

    private long ofPair(int pair, boolean client) {
        return buffer.getLong(at + pair + (client ? 0 : Long.BYTES));
    }

    private <T> @Nullable T constant(int field, T[] all) {
        short ordinal = buffer.getShort(at + field);
        return ordinal == NONE ? null : all[ordinal];
    }

    private static int offsetOf(Side side) {
        return side.ordinal() * ENDPOINT_BYTES;
    }

    private static void putPair(MutableDirectBuffer to, int at, long client, long server) {
        to.putLong(at, client);
        to.putLong(at + Long.BYTES, server);
    }

    private static void putConstant(MutableDirectBuffer to, int at, @Nullable Enum<?> constant) {
        to.putShort(at, constant == null ? NONE : (short) constant.ordinal());
    }
}
