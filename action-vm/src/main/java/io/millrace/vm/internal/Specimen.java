package io.millrace.vm.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * A made-up packet of one shape, from which the compiler reads where each header lies. The interpreter adds and removes its headers
 * as the program goes, so the compiler needs no rules of its own for what comes of that.
 */
final class Specimen {
    /** The packet at one point of a program. Two paths that add and remove the same headers reach equal states. */
    record State(ByteBuffer bytes, boolean ethernet) {}

    /** A program that adds more than this is left to the interpreter from there on. */
    private static final int HEADROOM = 1024;

    private static final int MAX_FRAME_BYTES = 256;
    private static final int EPHEMERAL_PORT = 50_000;

    final Packet packet = new Packet();

    private final Scratch memory = new Scratch(HEADROOM + MAX_FRAME_BYTES + Program.MAX_OPERAND_BYTES);
    private final long end = memory.address + HEADROOM + MAX_FRAME_BYTES;
    private final Interpreter interpreter = new Interpreter();

    Specimen(int shape) {
        int tunnels = FrameShape.tunnels(shape);
        ByteBuffer frame = within(tunnels, FrameShape.inner(shape));
        restore(new State(
                frame, FrameShape.link(tunnels == 0 ? shape : FrameShape.group(tunnels)) != FrameShape.BARE_IP));
    }

    Group group(int index) {
        return packet.groups[index];
    }

    State state() {
        byte[] bytes = new byte[packet.length];
        Memory.copy(packet.address, bytes, 0, bytes.length);
        return new State(ByteBuffer.wrap(bytes), packet.ethernet);
    }

    void restore(State state) {
        int length = state.bytes.limit();
        memory.buffer().put((int) (end - length - memory.address), state.bytes, 0, length);
        packet.wrap(end - length, length, (int) (end - length - memory.address), state.ethernet);
        packet.parse();
    }

    /** False if the instruction drops such a packet. Its operands are zeros. */
    boolean apply(Instruction instruction) {
        return interpreter.run(new Code(List.of(instruction)), 0, packet, end, Host.NONE) == Results.GO_ON;
    }

    /** A list of tunnels around a group. */
    private static ByteBuffer within(int tunnels, int innermost) {
        if (tunnels == 0) {
            return FrameShape.isUdp(innermost)
                    ? group(innermost, Wire.UDP, udp(EPHEMERAL_PORT, ByteBuffer.allocate(0)))
                    : group(
                            innermost,
                            Wire.TCP,
                            ByteBuffer.allocate(Wire.TCP_BYTES).putInt(Wire.TCP_DATA_OFFSET, Wire.TCP_BYTES / 4 << 28));
        }
        int rest = FrameShape.rest(tunnels);
        int next = rest == 0 ? innermost : FrameShape.group(rest);
        boolean ipv6 = FrameShape.isIpv6(next);
        int type = FrameShape.link(next) != FrameShape.BARE_IP ? Wire.TYPE_ETHERNET : Links.etherType(ipv6 ? 6 : 4);
        int kind = FrameShape.kind(tunnels);
        ByteBuffer payload = ByteBuffer.allocate(MAX_FRAME_BYTES);
        switch (kind) {
            case FrameShape.VXLAN -> payload.putLong(0x0800_0000_0000_0000L);
            case FrameShape.GENEVE -> payload.putInt(type).putInt(0);
            case FrameShape.GTPU -> payload.putLong(0x30ff_0000_0000_0000L);
            case FrameShape.EXTENDED_GTPU ->
                payload.putLong(0x34ff_0000_0000_0000L).putLong(0x0000_0085_0100_0000L);
            case FrameShape.GRE -> payload.putInt(type);
            case FrameShape.KEYED_GRE -> payload.putInt(0x2000_0000 | type).putInt(0);
            default -> {}
        }
        payload.put(within(rest, innermost)).flip();
        int outer = FrameShape.group(tunnels);
        return switch (kind) {
            case FrameShape.VXLAN -> group(outer, Wire.UDP, udp(Wire.VXLAN_PORT, payload));
            case FrameShape.GENEVE -> group(outer, Wire.UDP, udp(Wire.GENEVE_PORT, payload));
            case FrameShape.GTPU, FrameShape.EXTENDED_GTPU -> group(outer, Wire.UDP, udp(Wire.GTPU_PORT, payload));
            case FrameShape.IPIP -> group(outer, ipv6 ? Wire.IPV6_IN_IP : Wire.IPV4_IN_IP, payload);
            default -> group(outer, Wire.GRE, payload);
        };
    }

    private static ByteBuffer udp(int dstPort, ByteBuffer payload) {
        int length = Wire.UDP_BYTES + payload.remaining();
        // A translation drops plain UDP that has no checksum, and an unwrap drops Geneve that has a wrong one.
        int checksum = dstPort == EPHEMERAL_PORT ? 1 : 0;
        return ByteBuffer.allocate(length)
                .putInt(dstPort)
                .putInt(length << 16 | checksum)
                .put(payload)
                .flip();
    }

    private static ByteBuffer group(int group, int proto, ByteBuffer payload) {
        ByteBuffer bytes = ByteBuffer.allocate(MAX_FRAME_BYTES);
        boolean ipv6 = FrameShape.isIpv6(group);
        if (FrameShape.link(group) != FrameShape.BARE_IP) {
            bytes.put(new byte[Wire.ETH_TYPE]);
            for (int tag = 0; tag < FrameShape.link(group); tag++) {
                bytes.putInt(Wire.TPID_CUSTOMER << 16);
            }
            bytes.putShort((short) Links.etherType(ipv6 ? 6 : 4));
        }
        if (ipv6) {
            bytes.putInt(6 << 28).putInt(payload.remaining() << 16 | proto << 8).put(new byte[32]);
        } else {
            int first = 0x45 << 24 | Wire.IPV4_BYTES + payload.remaining();
            bytes.putInt(first)
                    .putLong(proto << 16 | Sums.finish(first + proto))
                    .putLong(0);
        }
        return bytes.put(payload).flip();
    }
}
