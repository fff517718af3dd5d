package io.millrace.cli.control;

import io.millrace.cli.report.ConnectionRow;
import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.EndReason;
import io.millrace.engine.Endpoint;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import org.agrona.BitUtil;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.ManyToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBufferDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * Carries ended connections from the workers to the one thread that logs them. A worker allocates nothing, takes no lock and never waits: an
 * end that does not fit is counted instead.
 *
 * <pre>
 *  0             96         176                                                            188
 *  | 4 endpoints | 10 longs | protocol, outbound, reason, last drop, TCP state, TCP flags  | port's name ... |
 * </pre>
 *
 * The port goes by its name, since it may have been removed by the time that the record is read.
 */
public final class EndQueue implements BiConsumer<Connection, EndReason> {
    /** About 160,000 ends. */
    static final int DEFAULT_BYTES = 32 << 20;

    private static final int MESSAGE_TYPE = 1;
    private static final EndReason[] REASONS = EndReason.values();
    private static final DropReason[] DROPS = DropReason.values();
    private static final TcpState[] TCP_STATES = TcpState.values();
    private static final short NONE = -1;

    // Offsets within an endpoint.
    private static final int HIGH = 0;
    private static final int LOW = HIGH + Long.BYTES;
    private static final int VERSION = LOW + Long.BYTES;
    private static final int PORT = VERSION + Integer.BYTES;
    private static final int ENDPOINT_BYTES = PORT + Integer.BYTES;

    private static final int CLIENT = 0;
    private static final int SERVER = CLIENT + ENDPOINT_BYTES;
    private static final int TRANSLATED_CLIENT = SERVER + ENDPOINT_BYTES;
    private static final int TRANSLATED_SERVER = TRANSLATED_CLIENT + ENDPOINT_BYTES;
    private static final int CLIENT_PACKETS = TRANSLATED_SERVER + ENDPOINT_BYTES;
    private static final int SERVER_PACKETS = CLIENT_PACKETS + Long.BYTES;
    private static final int CLIENT_BYTES = SERVER_PACKETS + Long.BYTES;
    private static final int SERVER_BYTES = CLIENT_BYTES + Long.BYTES;
    private static final int CLIENT_IP_BYTES = SERVER_BYTES + Long.BYTES;
    private static final int SERVER_IP_BYTES = CLIENT_IP_BYTES + Long.BYTES;
    private static final int USER_DATA = SERVER_IP_BYTES + Long.BYTES;
    private static final int CREATED = USER_DATA + Long.BYTES;
    private static final int LAST_SEEN = CREATED + Long.BYTES;
    private static final int LAST_DROP_TIME = LAST_SEEN + Long.BYTES;
    private static final int PROTOCOL = LAST_DROP_TIME + Long.BYTES;
    private static final int OUTBOUND = PROTOCOL + Short.BYTES;
    private static final int REASON = OUTBOUND + Short.BYTES;
    private static final int LAST_DROP = REASON + Short.BYTES;
    private static final int TCP_STATE = LAST_DROP + Short.BYTES;
    private static final int CLIENT_TCP_FLAGS = TCP_STATE + Short.BYTES;
    private static final int SERVER_TCP_FLAGS = CLIENT_TCP_FLAGS + Byte.BYTES;
    private static final int PORT_NAME = SERVER_TCP_FLAGS + Byte.BYTES;

    record End(ConnectionRow row, EndReason reason) {}

    private final ManyToOneRingBuffer ring;
    private final AtomicLong lost = new AtomicLong();
    private volatile boolean closed;

    /** {@code bytes} is a power of two. */
    EndQueue(int bytes) {
        int alignment = BitUtil.CACHE_LINE_LENGTH;
        ByteBuffer memory = ByteBuffer.allocateDirect(bytes + RingBufferDescriptor.TRAILER_LENGTH + alignment);
        ring = new ManyToOneRingBuffer(
                new UnsafeBuffer(memory.alignedSlice(alignment), 0, bytes + RingBufferDescriptor.TRAILER_LENGTH));
    }

    /** For {@link io.millrace.engine.Engine.Builder#onConnectionEnd}. */
    @Override
    public void accept(Connection connection, EndReason reason) {
        if (closed) {
            return;
        }
        String port = connection.port().name();
        int length = PORT_NAME + Character.BYTES * port.length();
        int at = length > ring.maxMsgLength() ? -1 : ring.tryClaim(MESSAGE_TYPE, length);
        if (at < 0) {
            lost.incrementAndGet();
            return;
        }
        MutableDirectBuffer buffer = ring.buffer();
        putEndpoint(buffer, at + CLIENT, connection, Side.CLIENT);
        putEndpoint(buffer, at + SERVER, connection, Side.SERVER);
        putEndpoint(buffer, at + TRANSLATED_CLIENT, connection, Side.TRANSLATED_CLIENT);
        putEndpoint(buffer, at + TRANSLATED_SERVER, connection, Side.TRANSLATED_SERVER);
        buffer.putLong(at + CLIENT_PACKETS, connection.clientPackets());
        buffer.putLong(at + SERVER_PACKETS, connection.serverPackets());
        buffer.putLong(at + CLIENT_BYTES, connection.clientBytes());
        buffer.putLong(at + SERVER_BYTES, connection.serverBytes());
        buffer.putLong(at + CLIENT_IP_BYTES, connection.clientIpBytes());
        buffer.putLong(at + SERVER_IP_BYTES, connection.serverIpBytes());
        buffer.putLong(at + USER_DATA, connection.userData());
        buffer.putLong(at + CREATED, connection.createdNanos());
        buffer.putLong(at + LAST_SEEN, connection.lastSeenNanos());
        buffer.putLong(at + LAST_DROP_TIME, connection.lastDropNanos());
        buffer.putShort(at + PROTOCOL, (short) connection.protocol());
        buffer.putShort(at + OUTBOUND, (short) (connection.isOutbound() ? 1 : 0));
        putConstant(buffer, at + REASON, reason);
        putConstant(buffer, at + LAST_DROP, connection.lastDrop());
        putConstant(buffer, at + TCP_STATE, connection.tcpState());
        buffer.putByte(at + CLIENT_TCP_FLAGS, (byte) connection.clientTcpFlags());
        buffer.putByte(at + SERVER_TCP_FLAGS, (byte) connection.serverTcpFlags());
        for (int i = 0; i < port.length(); i++) {
            buffer.putChar(at + PORT_NAME + Character.BYTES * i, port.charAt(i));
        }
        ring.commit(at);
    }

    /** How many ends did not fit, ever. */
    long lost() {
        return lost.get();
    }

    boolean isEmpty() {
        return ring.size() == 0;
    }

    /**
     * Takes up to {@code limit} records, oldest first. It may return none though the queue is not empty, when the ring
     * wraps or a worker has not yet committed its record.
     */
    List<End> take(int limit, long epochOffset) {
        List<End> ends = new ArrayList<>();
        ring.read((type, buffer, at, length) -> ends.add(read(buffer, at, length, epochOffset)), limit);
        return ends;
    }

    /** Makes the queue ignore connections that end from now on. Records already queued can still be taken. */
    void close() {
        closed = true;
    }

    private static End read(DirectBuffer buffer, int at, int length, long epochOffset) {
        var port = new StringBuilder();
        for (int offset = PORT_NAME; offset < length; offset += Character.BYTES) {
            port.append(buffer.getChar(at + offset));
        }
        DropReason lastDrop = constant(buffer, at + LAST_DROP, DROPS);
        var row = new ConnectionRow(
                port.toString(),
                buffer.getShort(at + OUTBOUND) != 0,
                buffer.getShort(at + PROTOCOL),
                endpoint(buffer, at + CLIENT),
                endpoint(buffer, at + SERVER),
                endpoint(buffer, at + TRANSLATED_CLIENT),
                endpoint(buffer, at + TRANSLATED_SERVER),
                buffer.getLong(at + CLIENT_PACKETS),
                buffer.getLong(at + SERVER_PACKETS),
                buffer.getLong(at + CLIENT_BYTES),
                buffer.getLong(at + SERVER_BYTES),
                buffer.getLong(at + CLIENT_IP_BYTES),
                buffer.getLong(at + SERVER_IP_BYTES),
                Byte.toUnsignedInt(buffer.getByte(at + CLIENT_TCP_FLAGS)),
                Byte.toUnsignedInt(buffer.getByte(at + SERVER_TCP_FLAGS)),
                buffer.getLong(at + USER_DATA),
                buffer.getLong(at + CREATED) + epochOffset,
                buffer.getLong(at + LAST_SEEN) + epochOffset,
                ConnectionRow.stateOf(
                        constant(buffer, at + TCP_STATE, TCP_STATES), buffer.getLong(at + SERVER_PACKETS)),
                lastDrop,
                lastDrop == null ? 0 : buffer.getLong(at + LAST_DROP_TIME) + epochOffset);
        return new End(row, REASONS[buffer.getShort(at + REASON)]);
    }

    private static void putEndpoint(MutableDirectBuffer buffer, int at, Connection connection, Side side) {
        buffer.putLong(at + HIGH, connection.addressHigh(side));
        buffer.putLong(at + LOW, connection.addressLow(side));
        buffer.putInt(at + VERSION, connection.ipVersion(side));
        buffer.putInt(at + PORT, connection.portNumber(side));
    }

    private static Endpoint endpoint(DirectBuffer buffer, int at) {
        return new Endpoint(
                Address.of(buffer.getInt(at + VERSION), buffer.getLong(at + HIGH), buffer.getLong(at + LOW)),
                buffer.getInt(at + PORT));
    }

    @SuppressWarnings("EnumOrdinal") // the record never leaves this process
    private static void putConstant(MutableDirectBuffer buffer, int at, @Nullable Enum<?> constant) {
        buffer.putShort(at, constant == null ? NONE : (short) constant.ordinal());
    }

    private static <T> @Nullable T constant(DirectBuffer buffer, int at, T[] all) {
        return buffer.getShort(at) == NONE ? null : all[buffer.getShort(at)];
    }
}
