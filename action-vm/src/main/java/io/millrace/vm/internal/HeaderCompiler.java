package io.millrace.vm.internal;

import static io.millrace.vm.internal.Expression.ZERO;
import static io.millrace.vm.internal.Expression.call;
import static io.millrace.vm.internal.Expression.constant;
import static io.millrace.vm.internal.RoutineWriter.DESCRIPTOR;
import static io.millrace.vm.internal.RoutineWriter.FRAME;
import static io.millrace.vm.internal.RoutineWriter.OPERANDS;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.internal.FieldCompiler.Value;
import io.millrace.vm.internal.Instruction.Plain;
import io.millrace.vm.internal.Instruction.PushVlan;
import io.millrace.vm.internal.Instruction.Unwrap;
import java.util.Objects;

/** Compiles the instructions that add and remove headers. */
final class HeaderCompiler {
    private final RoutineWriter out;
    private final Specimen specimen;
    private final FieldCompiler fields;
    private final Packet packet;

    // What the step in hand does to a packet of this shape.
    private int growth;
    private boolean endsWithEthernet;

    HeaderCompiler(RoutineWriter out, Specimen specimen, FieldCompiler fields) {
        this.out = out;
        this.specimen = specimen;
        this.fields = fields;
        packet = specimen.packet;
    }

    /** False if only the interpreter can take the step. */
    boolean compile(Step step) {
        Specimen.State before = specimen.state();
        if (!specimen.apply(step.instruction)) {
            return false;
        }
        Specimen.State after = specimen.state();
        if (after.equals(before)) {
            return true;
        }
        growth = after.bytes().limit() - before.bytes().limit();
        endsWithEthernet = after.ethernet();
        specimen.restore(before);
        fields.flush();
        if (growth > 0) {
            fields.require(call("headroom", DESCRIPTOR), Relation.AT_LEAST, constant(growth));
        }
        boolean compiled = switch (step.opcode) {
            case PUSH_VLAN -> pushVlan((PushVlan) step.instruction, step.operandBase);
            case POP_VLAN, POP_VLANS -> ((Plain) step.instruction).group() == 0 && spliceTags();
            case PUSH_ETHERNET -> pushEthernet();
            case POP_ETHERNET -> resize(ipEnd().plus(growth));
            case WRAP -> wrap((Wrap) step.instruction, step.wrapper(), step.operandBase);
            case UNWRAP -> unwrap(((Unwrap) step.instruction).type());
            default -> false;
        };
        specimen.restore(after);
        return compiled;
    }

    private boolean pushVlan(PushVlan push, int operandBase) {
        if (push.group() != 0) {
            return false;
        }
        Expression id = out.keep(Objects.requireNonNull(fields.load(push.id(), Field.VLAN_ID, operandBase))
                .low());
        spliceTags();
        out.keep(FieldCompiler.put(FRAME.plus(Wire.ETH_TYPE), Integer.SIZE, id.plus((long) Wire.TPID_CUSTOMER << 16)));
        return true;
    }

    private boolean spliceTags() {
        out.run("moveMacs", FRAME, FRAME.plus(-growth));
        return resize(call("length", DESCRIPTOR).plus(growth));
    }

    private boolean pushEthernet() {
        resize(call("length", DESCRIPTOR).plus(growth));
        out.keep(call("put64", FRAME, ZERO));
        out.keep(call("put32", FRAME.plus(Long.BYTES), ZERO));
        out.keep(FieldCompiler.put(
                FRAME.plus(Wire.ETH_TYPE), Short.SIZE, constant(Links.etherType(specimen.group(0).ipVersion))));
        return true;
    }

    private boolean wrap(Wrap wrap, Wrapper wrapper, int operandBase) {
        boolean bridged = packet.ethernet && wrap.type().carriesEthernet();
        int shed = wrapper.bytes() - growth;
        if (bridged && shed != 0) {
            return false;
        }
        int kept = wrap.keepsLink() ? specimen.group(0).l3 : 0;
        Expression innerBytes = out.keep(ipEnd().plus(-shed - kept));
        fields.require(innerBytes, Relation.AT_MOST, constant(wrapper.maxInnerBytes()));
        Group innermost = packet.innermost();
        Expression ports = call("get32", FRAME.plus(innermost.l4));
        Expression entropy = out.keep(call("ipv" + innermost.ipVersion + "Entropy", FRAME.plus(innermost.l3), ports));
        Expression ecn = out.keep(fields.get(Field.IP_ECN, 0));
        Value remote = Objects.requireNonNull(fields.load(wrap.remote(), Wrap.remoteField(wrap.local()), operandBase));
        resize(innerBytes.plus(kept + wrapper.bytes()));
        if (kept != 0) {
            moveLink(kept, wrap.local().version());
        }
        for (int word = 0; word < wrapper.words().length; word++) {
            out.keep(call("put64", FRAME.plus(kept + wrapper.offsetOf(word)), constant(wrapper.words()[word])));
        }
        out.run(
                "fillTemplate",
                out.constantOf(wrapper),
                FRAME.plus(kept),
                innerBytes,
                constant(bridged ? Wire.TYPE_ETHERNET : Links.etherType(specimen.group(0).ipVersion)),
                ecn,
                entropy,
                remote.high(),
                remote.low(),
                OPERANDS.plus(operandBase));
        return true;
    }

    /** Moves the MACs and tags to the front of a frame that has just grown, where an IP header will follow them. */
    private void moveLink(int bytes, int ipVersion) {
        int typeAt = bytes - Short.BYTES;
        for (int at = 0; at < typeAt; at += Integer.BYTES) {
            out.keep(FieldCompiler.put(FRAME.plus(at), Integer.SIZE, call("get32", FRAME.plus(growth + at))));
        }
        out.keep(FieldCompiler.put(FRAME.plus(typeAt), Short.SIZE, constant(Links.etherType(ipVersion))));
    }

    private boolean unwrap(TunnelType type) {
        if (type == TunnelType.GENEVE) {
            fields.requireNoChecksum(specimen.group(0));
        }
        // Only an outer CE or ECT(1), the odd codepoints, can change the inner packet or drop it (RFC 6040, 4.2).
        Expression outer = fields.get(Field.IP_ECN, 0);
        fields.require(outer.and(1).times(outer.xor(fields.get(Field.IP_ECN, 1))), Relation.EQUAL, ZERO);
        return resize(ipEnd().plus(growth));
    }

    /** Where the outermost IP packet ends, and so any padding starts. */
    private Expression ipEnd() {
        return fields.ipBytes(specimen.group(0)).plus(specimen.group(0).l3);
    }

    private boolean resize(Expression length) {
        out.assign(FRAME, call("resize", DESCRIPTOR, constant(growth), length, constant(endsWithEthernet ? 1 : 0)));
        return true;
    }
}
