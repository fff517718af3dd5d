package io.millrace.engine.internal.datapath;

import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.Port;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.tcp.TcpState;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One message of the exception ring.
 *
 * <pre>
 *  0      8           16           24        28        32        36          40           44             48
 *  | time | user data | connection | ingress | charged | missing | TCP state | sender seq | receiver seq | frame ...
 * </pre>
 */
@SuppressWarnings("EnumOrdinal") // the numbers never leave the process
public final class ExceptionEntry implements ExceptionPacket {
    private static final int TIME = 0;
    private static final int USER_DATA = TIME + Long.BYTES;
    private static final int CONNECTION = USER_DATA + Long.BYTES;
    private static final int INGRESS = CONNECTION + Long.BYTES;
    private static final int CHARGED = INGRESS + Integer.BYTES;
    private static final int MISSING = CHARGED + Integer.BYTES;
    private static final int TCP_STATE = MISSING + Integer.BYTES;
    private static final int SENDER_SEQ = TCP_STATE + Integer.BYTES;
    private static final int RECEIVER_SEQ = SENDER_SEQ + Integer.BYTES;
    static final int HEADER_BYTES = RECEIVER_SEQ + Integer.BYTES;

    // In place of a TCP state.
    static final int PUNTED = -1;
    static final int PUNTED_BY_PROGRAM = -2;

    private static final int HEADROOM = 256;
    private static final TcpState[] STATES = TcpState.values();

    private final Ports ports;
    /** So that a burst refuses the frame, which the ring is about to reuse. */
    private final ByteBuffer readOnlyRing;

    private final UnsafeBuffer message = new UnsafeBuffer(0, 0);
    private final UnsafeBuffer frame = new UnsafeBuffer(0, 0);
    private boolean shown;

    ExceptionEntry(Ports ports, ByteBuffer ring) {
        this.ports = ports;
        readOnlyRing = ring.asReadOnlyBuffer();
    }

    static void write(long at, long time, long userData, int ingress, boolean ethernet, int charged, int missing) {
        putLong(at + TIME, time);
        putLong(at + USER_DATA, userData);
        putInt(at + INGRESS, ingress | (ethernet ? 0 : Descriptor.BARE_IP));
        putInt(at + CHARGED, charged);
        putInt(at + MISSING, missing);
    }

    static void writeTcp(long at, long connection, int state, int senderSeq, int receiverSeq) {
        putLong(at + CONNECTION, connection);
        putInt(at + TCP_STATE, state);
        putInt(at + SENDER_SEQ, senderSeq);
        putInt(at + RECEIVER_SEQ, receiverSeq);
    }

    void show(DirectBuffer ring, int offset, int length) {
        message.wrap(ring, offset, length);
        frame.wrap(readOnlyRing, offset + HEADER_BYTES, length - HEADER_BYTES);
        shown = true;
    }

    void hide() {
        shown = false;
    }

    PortState chargedPort() {
        return ports.require(message().getInt(CHARGED));
    }

    @Override
    public Kind kind() {
        return switch (message().getInt(TCP_STATE)) {
            case PUNTED -> Kind.PUNTED;
            case PUNTED_BY_PROGRAM -> Kind.PUNTED_BY_PROGRAM;
            default -> Kind.TCP_COPY;
        };
    }

    @Override
    public Port ingress() {
        return ports.require(message().getInt(INGRESS) & Descriptor.MAX_PORT);
    }

    @Override
    public Link link() {
        return (message().getInt(INGRESS) & Descriptor.BARE_IP) == 0 ? Link.ETHERNET : Link.IP;
    }

    @Override
    public long timeNanos() {
        return message().getLong(TIME);
    }

    @Override
    public DirectBuffer frame() {
        message();
        return frame;
    }

    @Override
    public int addTo(Burst burst) {
        Frames frames = Frames.of(burst);
        int origin = Descriptor.origin(ingress().id(), link(), HEADROOM);
        int index = frames.addCopy(message.addressOffset() + HEADER_BYTES, message.capacity() - HEADER_BYTES, origin);
        burst.setWireLength(index, burst.length(index) + message.getInt(MISSING));
        Reference.reachabilityFence(this);
        return index;
    }

    @Override
    public long userData() {
        return message().getLong(USER_DATA);
    }

    @Override
    public long connectionHandle() {
        return message().getLong(CONNECTION);
    }

    @Override
    public @Nullable TcpState tcpState() {
        int state = message().getInt(TCP_STATE);
        return state < 0 ? null : STATES[state];
    }

    @Override
    public long senderNextSeq() {
        return Integer.toUnsignedLong(message().getInt(SENDER_SEQ));
    }

    @Override
    public long receiverNextSeq() {
        return Integer.toUnsignedLong(message().getInt(RECEIVER_SEQ));
    }

    private DirectBuffer message() {
        if (!shown) {
            throw new IllegalStateException("an exception packet is valid only in its handler; copy it with addTo");
        }
        return message;
    }
}
