package io.millrace.vm.internal;

import static io.millrace.vm.internal.Results.GO_ON;

import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.Field;
import io.millrace.vm.internal.Instruction.Assign;
import io.millrace.vm.internal.Instruction.Plain;
import io.millrace.vm.internal.Instruction.PushVlan;
import io.millrace.vm.internal.Instruction.Swap;

/**
 * Runs code on a packet, allocating nothing. Each thread has its own, and a host that edits needs a second.
 *
 * <p>An instruction checks all that can stop it before it writes, so one that drops has changed nothing. One that moves
 * headers, or changes a field that the parser follows, parses the packet again. After a plain {@code set} the groups'
 * offsets are right but their values (addresses, ports, ids) are the old ones: parse again to read those.
 *
 * <p>A program can leave a packet that no longer parses, by setting {@code ip.proto} for one. That is no drop, and the
 * instructions that follow see the headers before the fault.
 */
public final class Interpreter {
    private static final Slot[] TTL = inEachGroup(Field.IP_TTL);

    private final Patch patch = new Patch();
    private final Crcs crcs = new Crcs();
    private final FieldReader reader = new FieldReader();
    private final FieldWriter writer = new FieldWriter(patch, crcs);
    private final Links links = new Links(patch);
    private int stoppedPart;

    /**
     * Runs a parsed packet through the code, from the start of one of its parts.
     *
     * @param fromPart from 0 to the number of parts; a program that is no sequence is one part
     * @param operandsAddress the operands of the whole code, whichever part it starts from
     * @return 0 to forward, {@link Descriptor#PUNTED}, a {@link Descriptor#dropped} result, or what the host returned
     */
    public int run(Code code, int fromPart, Packet packet, long operandsAddress, Host host) {
        Step[] steps = code.steps;
        for (int next = code.partStarts[fromPart]; next < steps.length; ) {
            Step step = steps[next++];
            long operands = operandsAddress + step.operandBase;
            int result = GO_ON;
            switch (step.opcode) {
                case SET, COPY -> result = assign(packet, (Assign) step.instruction, operands);
                case IF -> next = reader.test(packet, step.instruction, operands) ? next : step.target;
                case ELSE, FORWARD -> next = step.target;
                case CALL -> result = host.call(step.callIndex, packet);
                default -> result = execute(packet, step, operands);
            }
            if (result != GO_ON) {
                stoppedPart = step.part;
                return result;
            }
        }
        return GO_ON;
    }

    /** The part of the sequence in which the last run stopped, if it did not return 0. */
    public int stoppedPart() {
        return stoppedPart;
    }

    private int execute(Packet packet, Step step, long operands) {
        Instruction instruction = step.instruction;
        return switch (step.opcode) {
            case SWAP -> swap(packet, (Swap) instruction);
            case PUSH_VLAN -> pushVlan(packet, (PushVlan) instruction, operands);
            case POP_VLAN -> links.popVlans(packet, ((Plain) instruction).group(), 1);
            case POP_VLANS -> links.popVlans(packet, ((Plain) instruction).group(), Tuple.MAX_VLANS);
            case PUSH_ETHERNET -> Links.pushEthernet(packet);
            case POP_ETHERNET -> Links.popEthernet(packet);
            case DEC_TTL -> decrementTtl(packet, TTL[((Plain) instruction).group()]);
            case DROP -> Results.DROPPED;
            case PUNT -> Descriptor.PUNTED;
            case SET, COPY, IF, ELSE, FORWARD, CALL, PART, END -> throw new AssertionError(step.opcode);
        };
    }

    private int assign(Packet packet, Assign assign, long operands) {
        Slot target = assign.target();
        return reader.load(packet, assign.source(), target.field(), operands)
                ? writer.set(packet, target, reader.high, reader.low)
                : GO_ON;
    }

    private int swap(Packet packet, Swap swap) {
        if (!reader.load(packet, swap.one())) {
            return GO_ON;
        }
        long high = reader.high;
        long low = reader.low;
        if (!reader.load(packet, swap.other())) {
            return GO_ON;
        }
        if (writer.wouldDrop(packet, swap.other(), high, low)) {
            return Results.INCOMPLETE;
        }
        int result = writer.set(packet, swap.one(), reader.high, reader.low);
        return result != GO_ON ? result : writer.set(packet, swap.other(), high, low);
    }

    private int pushVlan(Packet packet, PushVlan push, long operands) {
        return reader.load(packet, push.id(), Field.VLAN_ID, operands)
                ? links.pushVlan(packet, push.group(), (int) reader.low)
                : GO_ON;
    }

    private int decrementTtl(Packet packet, Slot ttl) {
        if (!reader.load(packet, ttl)) {
            return GO_ON;
        }
        return reader.low <= 1 ? Results.TTL_EXPIRED : writer.set(packet, ttl, 0, reader.low - 1);
    }

    private static Slot[] inEachGroup(Field field) {
        return new Slot[] {Slot.of(field), Slot.of(field.in(1)), Slot.of(field.in(2))};
    }
}
