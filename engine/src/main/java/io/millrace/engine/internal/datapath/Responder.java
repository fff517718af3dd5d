package io.millrace.engine.internal.datapath;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u8;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.engine.Step;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.observe.Count;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.plan.StepParts;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.PacketWriter;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import io.millrace.vm.internal.Ip;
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
public final class Responder {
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

    private final PacketWriter writer = new PacketWriter();

    private final Clock clock;
    private final Ports ports;
    private final WorkerCounters counters;
    private final Outbox outbox;
    private final Interpreter interpreter = new Interpreter();
    private final Tuple back = new Tuple();
    private final Group quote = new Group();

    public Responder(Clock clock, Ports ports, Outbox outbox, WorkerCounters counters) {
        this.clock = clock;
        this.ports = ports;
        this.counters = counters;
        this.outbox = outbox;
    }

    /** {@code part} is the one that stopped the packet, or the number of parts if a layer did. The answer is in the name of {@code step}. */
    void answer(
            Packet packet,
            Plan plan,
            int part,
            Step step,
            long twinOperands,
            DropReason reason,
            int mtu,
            boolean forProtocol) {
        Group offender = packet.groups[0];
        if (packet.parse().isMalformed() || plan.has(Shape.MIRRORED) || !IcmpErrors.mayAnswer(offender)) {
            return;
        }
        StepParts stopper = StepParts.of(step);
        Address reporter = stopper.address(offender.ipVersion);
        long header = IcmpErrors.headerFor(packet, reason, mtu, forProtocol);
        boolean withReset = reason == DropReason.REJECTED && offender.proto == Wire.TCP;
        if (header == IcmpErrors.NONE
                || (reason == DropReason.TTL_EXPIRED && reporter == null)
                || (withReset && (u8(packet.address + offender.l4 + Wire.TCP_FLAGS) & Wire.RST) != 0)) {
            return;
        }
        if (!ports.answerableFor(plan).mayReport(clock.now)) {
            counters.increment(Count.RATE_LIMITED);
            return;
        }
        if (reason == DropReason.ANSWERED) {
            // A source route that still has stops would carry the answer on to a third party.
            if (!Ip.isSourceRouted(packet.address, offender)
                    && interpreter.run(Code.of(stopper.request().program()), 0, packet, 0, Host.NONE) == 0
                    && !packet.parse().isMalformed()) {
                send(packet, plan.twin, plan.parts() - part, twinOperands);
            }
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
                && plan.twin.egress == ports.uplinkId
                && (stopper.hidden() || isPrivateTo(reporter, offender));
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
        counters.increment(Count.GENERATED);
        int result = programResult == Descriptor.PUNTED ? Descriptor.dropped(DropReason.MICROCODE) : programResult;
        outbox.deliverGenerated(packet, plan.twin.egress, result == 0 ? Descriptor.FORWARDED | plan.egress : result);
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
