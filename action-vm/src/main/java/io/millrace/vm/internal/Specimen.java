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
        ByteBuffer frame = within(tunnels, group(FrameShape.inner(shape), EPHEMERAL_PORT, ByteBuffer.allocate(0)));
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

    private static ByteBuffer within(int tunnels, ByteBuffer inner) {
        return tunnels == 0
                ? inner
                : tunnel(FrameShape.kind(tunnels), FrameShape.group(tunnels), within(FrameShape.rest(tunnels), inner));
    }

    private static ByteBuffer tunnel(int tunnel, int outer, ByteBuffer inner) {
        ByteBuffer payload = ByteBuffer.allocate(MAX_FRAME_BYTES);
        int port = tunnel == FrameShape.VXLAN
                ? Wire.VXLAN_PORT
                : tunnel == FrameShape.GENEVE ? Wire.GENEVE_PORT : Wire.GTPU_PORT;
        switch (tunnel) {
            case FrameShape.VXLAN -> payload.putLong(0x0800_0000_0000_0000L);
            case FrameShape.GENEVE -> payload.putInt(Wire.TYPE_ETHERNET).putInt(0);
            case FrameShape.GTPU -> payload.putLong(0x30ff_0000_0000_0000L);
            default -> payload.putLong(0x34ff_0000_0000_0000L).putLong(0x0000_0085_0100_0000L);
        }
        return group(outer, port, payload.put(inner).flip());
    }

    private static ByteBuffer group(int group, int dstPort, ByteBuffer payload) {
        ByteBuffer bytes = ByteBuffer.allocate(MAX_FRAME_BYTES);
        boolean ipv6 = FrameShape.isIpv6(group);
        if (FrameShape.link(group) != FrameShape.BARE_IP) {
            bytes.put(new byte[Wire.ETH_TYPE]);
            for (int tag = 0; tag < FrameShape.link(group); tag++) {
                bytes.putInt(Wire.TPID_CUSTOMER << 16);
            }
            bytes.putShort((short) Links.etherType(ipv6 ? 6 : 4));
        }
        boolean udp = FrameShape.isUdp(group);
        int proto = udp ? Wire.UDP : Wire.TCP;
        int length = (udp ? Wire.UDP_BYTES : Wire.TCP_BYTES) + payload.remaining();
        if (ipv6) {
            bytes.putInt(6 << 28).putInt(length << 16 | proto << 8).put(new byte[32]);
        } else {
            int first = 0x45 << 24 | Wire.IPV4_BYTES + length;
            bytes.putInt(first)
                    .putLong(proto << 16 | Sums.finish(first + proto))
                    .putLong(0);
        }
        bytes.putInt(dstPort);
        if (udp) {
            // A translation drops plain UDP that has no checksum, and an unwrap drops Geneve that has a wrong one.
            bytes.putInt(length << 16 | (dstPort == EPHEMERAL_PORT ? 1 : 0));
        } else {
            bytes.putLong(0).putInt(Wire.TCP_BYTES / 4 << 28).putInt(0);
        }
        return bytes.put(payload).flip();
    }
}
