package io.millrace.engine.internal.worker;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u8;

import io.millrace.engine.Address;
import io.millrace.engine.internal.judge.PacketWriter;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.worker.Tally.Count;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import org.jspecify.annotations.Nullable;

/**
 * Answers a packet that a step has stopped. The answer is made from the packet as that step met it, and goes back
 * through the inverse of the steps before, as it would through a chain of boxes. So it is translated and tunnelled like
 * any reply, and quotes the packet as its sender sent it.
 */
final class Responder {
    private static final int MAX_ERROR_BYTES_V4 = 576;
    private static final int MAX_ERROR_BYTES_V6 = 1280;

    final PacketWriter writer = new PacketWriter();

    private final Lane lane;
    private final Outbox outbox;
    private final Interpreter interpreter = new Interpreter();
    private final Tuple back = new Tuple();

    Responder(Lane lane, Outbox outbox) {
        this.lane = lane;
        this.outbox = outbox;
    }

    /** {@code part} is the one that stopped the packet, or the number of parts if a layer did. */
    void answer(Packet packet, Plan plan, int part, long twinOperands, DropReason reason, int mtu) {
        packet.parse();
        Group offender = packet.groups[0];
        Address reporter = reason == DropReason.TTL_EXPIRED ? plan.step(part).address(offender.ipVersion) : null;
        if (packet.status.isMalformed()
                || plan.mirrored
                || !mayAnswer(offender)
                || (reason == DropReason.TTL_EXPIRED && reporter == null)) {
            return;
        }
        boolean withReset = reason == DropReason.REJECTED && offender.proto == Wire.TCP;
        if (withReset && (u8(packet.address + offender.l4 + Wire.TCP_FLAGS) & Wire.RST) != 0) {
            return;
        }
        if (!lane.core.ports.require(Executor.policyPort(lane, plan)).mayReport(lane.now)) {
            lane.tally.increment(Count.RATE_LIMITED);
            return;
        }
        back.copyValues(offender);
        back.setTunnel(TunnelType.NONE);
        back.reverse();
        Packet answer = withReset ? reset(packet, offender) : error(packet, offender, reporter, reason, mtu);
        send(answer, plan.twin, plan.parts() - part, twinOperands);
    }

    /** Sends a packet of our own making through the rest of a plan. */
    void send(Packet packet, Plan plan, int fromPart, long operands) {
        lane.tally.increment(Count.GENERATED);
        int result = interpreter.run(plan.code, fromPart, packet, operands, Host.NONE);
        if (result == Descriptor.PUNTED) {
            result = Descriptor.dropped(DropReason.MICROCODE);
        }
        outbox.deliverGenerated(packet, plan.twin.egress, result == 0 ? Descriptor.FORWARDED | plan.egress : result);
    }

    /** RFC 1812, 4.3.2.7, and RFC 4443, 2.4. */
    private static boolean mayAnswer(Group offender) {
        boolean linkMulticast = offender.hasEthernet && (offender.dstMac >>> 40 & 1) != 0;
        return offender.ipVersion != 0
                && offender.fragmentOffset == 0
                && !offender.isIcmpError()
                && !linkMulticast
                && isOneHost(offender.ipVersion, offender.srcHigh, offender.srcLow)
                && isOneHost(offender.ipVersion, offender.dstHigh, offender.dstLow);
    }

    private static boolean isOneHost(int version, long high, long low) {
        if (version == 6) {
            return high >>> 56 != 0xff && (high | low) != 0;
        }
        long network = low >>> 24;
        return network != 0 && network != 127 && network < 224;
    }

    /** RFC 9293, 3.10.7.1. */
    private Packet reset(Packet packet, Group offender) {
        long tcp = packet.address + offender.l4;
        int flags = u8(tcp + Wire.TCP_FLAGS);
        if ((flags & Wire.ACK) != 0) {
            return writer.tcp(back, i32(tcp + Wire.TCP_ACK), 0, Wire.RST);
        }
        int payload = offender.ipEnd - offender.l4 - 4 * (u8(tcp + Wire.TCP_DATA_OFFSET) >> 4);
        int end = i32(tcp + Wire.TCP_SEQ) + payload + Integer.bitCount(flags & (Wire.SYN | Wire.FIN));
        return writer.tcp(back, 0, end, Wire.RST | Wire.ACK);
    }

    private Packet error(Packet packet, Group offender, @Nullable Address reporter, DropReason reason, int mtu) {
        boolean v4 = offender.ipVersion == 4;
        if (reporter != null) {
            back.srcHigh = reporter.high();
            back.srcLow = reporter.low();
        }
        back.proto = v4 ? Wire.ICMP : Wire.ICMPV6;
        int typeAndCode = switch (reason) {
            case TTL_EXPIRED -> v4 ? 11 << 8 : 3 << 8;
            case TOO_BIG -> v4 ? 3 << 8 | 4 : 2 << 8;
            case REJECTED -> v4 ? 3 << 8 | 13 : 1 << 8 | 1; // administratively prohibited
            default -> v4 ? 3 << 8 | 1 : 1 << 8 | 3; // unreachable: RFC 6888, REQ-11
        };
        int room = (v4 ? MAX_ERROR_BYTES_V4 - Wire.IPV4_BYTES : MAX_ERROR_BYTES_V6 - Wire.IPV6_BYTES) - Wire.ICMP_BYTES;
        int quoteBytes = Math.min(room, Math.min(packet.length, offender.ipEnd) - offender.l3);
        return writer.icmpError(
                back, typeAndCode >> 8, typeAndCode & 0xff, mtu, packet.address + offender.l3, quoteBytes);
    }
}
