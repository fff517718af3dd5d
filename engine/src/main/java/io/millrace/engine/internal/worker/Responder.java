package io.millrace.engine.internal.worker;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u8;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.judge.PacketWriter;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Step;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Answers a packet that a step has stopped. The answer is made from the packet as that step met it, and goes back
 * through the inverse of the steps before, as it would through a chain of boxes. So it is translated and tunnelled like
 * any reply, and quotes the packet as its sender sent it.
 *
 * <p>An error comes from the step's own address, if it has one. Otherwise, and where that would show the uplink an
 * inside address, it comes from the packet's destination, which goes back as the address that the sender wrote.
 */
final class Responder {
    private static final int MAX_ERROR_BYTES_V4 = 576;
    private static final int MAX_ERROR_BYTES_V6 = 1280;
    /** An error is made again to hide its source, and for each narrow tunnel on its way. */
    private static final int MAX_ATTEMPTS = 4;
    /** RFC 1918, 6598, 3927, 4193 and 4291. */
    private static final Prefix[] PRIVATE = Stream.of(
                    "10.0.0.0/8",
                    "172.16.0.0/12",
                    "192.168.0.0/16",
                    "100.64.0.0/10",
                    "169.254.0.0/16",
                    "fc00::/7",
                    "fe80::/10")
            .map(Prefix::of)
            .toArray(Prefix[]::new);

    final PacketWriter writer = new PacketWriter();

    private final Lane lane;
    private final Outbox outbox;
    private final Interpreter interpreter = new Interpreter();
    private final Tuple back = new Tuple();
    private final Group quote = new Group();

    Responder(Lane lane, Outbox outbox) {
        this.lane = lane;
        this.outbox = outbox;
    }

    /** {@code part} is the one that stopped the packet, or the number of parts if a layer did. */
    void answer(Packet packet, Plan plan, int part, long twinOperands, DropReason reason, int mtu) {
        Group offender = packet.groups[0];
        if (packet.parse().isMalformed() || plan.mirrored || !IcmpErrors.mayAnswer(offender)) {
            return;
        }
        Step step = reportingStep(plan, part);
        Address reporter = step == null ? null : step.address(offender.ipVersion);
        Step.Role role = step == null ? Step.Role.EDITS : step.role;
        long header = IcmpErrors.headerFor(packet, reason, mtu, role == Step.Role.REFUSES_PROTOCOL);
        boolean withReset = reason == DropReason.REJECTED && offender.proto == Wire.TCP;
        if (header == IcmpErrors.NONE
                || (reason == DropReason.TTL_EXPIRED && reporter == null)
                || (withReset && (u8(packet.address + offender.l4 + Wire.TCP_FLAGS) & Wire.RST) != 0)) {
            return;
        }
        if (!lane.core.ports.require(Executor.policyPort(lane, plan)).mayReport(lane.now)) {
            lane.tally.increment(Count.RATE_LIMITED);
            return;
        }
        back.copyValues(offender);
        back.setTunnel(TunnelType.NONE);
        back.reverse();
        if (withReset) {
            send(reset(packet, offender), plan.twin, plan.parts() - part, twinOperands);
            return;
        }
        boolean hidden = reporter != null
                && plan.twin.egress == lane.core.ports.uplinkId
                && (role == Step.Role.HIDDEN_HOP || isPrivateTo(reporter, offender));
        sendError(packet, header, reporter, hidden, plan.twin, plan.parts() - part, twinOperands);
    }

    /** Sends a packet of our own making through the rest of a plan. */
    void send(Packet packet, Plan plan, int fromPart, long operands) {
        deliver(packet, plan, interpreter.run(plan.code, fromPart, packet, operands, Host.NONE));
    }

    /** A {@code hidden} reporter is used only if a step on the way translates it. */
    private void sendError(
            Packet packet,
            long header,
            @Nullable Address reporter,
            boolean hidden,
            Plan plan,
            int fromPart,
            long operands) {
        Group offender = packet.groups[0];
        int room =
                offender.ipVersion == 4 ? MAX_ERROR_BYTES_V4 - Wire.IPV4_BYTES : MAX_ERROR_BYTES_V6 - Wire.IPV6_BYTES;
        int quoteBytes = Math.min(room - Wire.ICMP_BYTES, Math.min(packet.length, offender.ipEnd) - offender.l3);
        Address source = reporter;
        for (int attempt = 0; attempt < MAX_ATTEMPTS && quoteBytes > 0; attempt++) {
            Packet error = error(packet, header, source, quoteBytes);
            if (fromPart < plan.parts() && !error.parseQuote(error.groups[0], quote)) {
                return; // its headers are longer than a quote, so no step could restore their addresses
            }
            int result = interpreter.run(plan.code, fromPart, error, operands, Host.NONE);
            if (result != 0 && interpreter.exceededMtu() != 0) {
                quoteBytes -= error.groups[0].ipEnd - error.groups[0].l3 - interpreter.exceededMtu();
            } else if (result == 0 && hidden && source != null && isFrom(error, source)) {
                source = null;
            } else {
                deliver(error, plan, result);
                return;
            }
        }
    }

    private void deliver(Packet packet, Plan plan, int programResult) {
        lane.tally.increment(Count.GENERATED);
        int result = programResult == Descriptor.PUNTED ? Descriptor.dropped(DropReason.MICROCODE) : programResult;
        outbox.deliverGenerated(packet, plan.twin.egress, result == 0 ? Descriptor.FORWARDED | plan.egress : result);
    }

    /** The step that stopped the packet, or that stands for the layer that did. */
    private static @Nullable Step reportingStep(Plan plan, int part) {
        if (part < plan.parts()) {
            return plan.step(part);
        }
        Step last = part == 0 ? null : plan.step(part - 1);
        return last != null && (last.role == Step.Role.REFUSES || last.role == Step.Role.REFUSES_PROTOCOL)
                ? last
                : null;
    }

    /** Whether an address is private, and the one that the sender called is not. */
    private static boolean isPrivateTo(Address address, Group offender) {
        return isPrivate(address.version(), address.high(), address.low())
                && !isPrivate(offender.ipVersion, offender.dstHigh, offender.dstLow);
    }

    private static boolean isPrivate(int version, long high, long low) {
        for (Prefix block : PRIVATE) {
            if (block.contains(version, high, low)) {
                return true;
            }
        }
        return false;
    }

    /** Within any tunnels. */
    private static boolean isFrom(Packet error, Address source) {
        if (error.parse().isMalformed()) {
            return true; // there is no telling
        }
        Group group = error.innermost();
        return group.ipVersion == source.version() && group.srcHigh == source.high() && group.srcLow == source.low();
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

    private Packet error(Packet packet, long header, @Nullable Address source, int quoteBytes) {
        Group offender = packet.groups[0];
        back.srcHigh = source == null ? offender.dstHigh : source.high();
        back.srcLow = source == null ? offender.dstLow : source.low();
        back.proto = offender.ipVersion == 4 ? Wire.ICMP : Wire.ICMPV6;
        int type = (int) (header >>> 56);
        int code = (int) (header >>> 48) & 0xff;
        return writer.icmpError(back, type, code, (int) header, packet.address + offender.l3, quoteBytes);
    }
}
