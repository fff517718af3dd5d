package io.millrace.vm.internal;

import static io.millrace.vm.internal.Results.GO_ON;

import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.Field;
import io.millrace.vm.internal.Instruction.Assign;
import io.millrace.vm.internal.Instruction.Plain;
import io.millrace.vm.internal.Instruction.PushVlan;
import io.millrace.vm.internal.Instruction.Sized;
import io.millrace.vm.internal.Instruction.Swap;
import io.millrace.vm.internal.Instruction.Translate;
import io.millrace.vm.internal.Instruction.Unwrap;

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
    private static final Slot[] ECN = inEachGroup(Field.IP_ECN);

    private final Patch patch = new Patch();
    private final Crcs crcs = new Crcs();
    private final FieldReader reader = new FieldReader();
    private final FieldWriter writer = new FieldWriter(patch, crcs);
    private final Links links = new Links(patch);
    private final Translator translator = new Translator(patch, crcs, reader);
    private int stoppedPart;
    private int exceededMtu;
    private boolean mayFragment;

    /**
     * Runs a parsed packet through the code, from the start of one of its parts.
     *
     * @param fromPart from 0 to the number of parts; a program that is no sequence is one part
     * @param operandsAddress the operands of the whole code, whichever part it starts from
     * @return 0 to forward, {@link Descriptor#PUNTED}, a {@link Descriptor#dropped} result, or what the host returned
     */
    public int run(Code code, int fromPart, Packet packet, long operandsAddress, Host host) {
        return resume(code, code.startOf(fromPart), packet, operandsAddress, host);
    }

    /** As {@link #run}, from the step at which a {@link Routine} left the packet. */
    public int resume(Code code, int fromStep, Packet packet, long operandsAddress, Host host) {
        Step[] steps = code.steps;
        for (int next = fromStep; next < steps.length; ) {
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
                recordStop(step, packet);
                return result;
            }
        }
        return GO_ON;
    }

    /** The part of the sequence in which the last run stopped, if it did not return 0. */
    public int stoppedPart() {
        return stoppedPart;
    }

    /** The limit of the {@code check_mtu} or {@code split_over} that stopped the last run; 0 if something else did. */
    public int exceededMtu() {
        return exceededMtu;
    }

    /** Whether the packet that exceeded it should go to a {@link Fragmenter}, rather than be reported to its sender. */
    public boolean mayFragment() {
        return mayFragment;
    }

    private void recordStop(Step step, Packet packet) {
        boolean split = step.opcode == Opcode.SPLIT_OVER;
        boolean checked = step.opcode == Opcode.CHECK_MTU;
        stoppedPart = step.part;
        exceededMtu = split || checked ? ((Sized) step.instruction).bytes() : 0;
        mayFragment = split || (checked && Fragmenter.isForLinkToSplit(packet));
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
            case CHECK_HOP -> Martians.failsHop(packet) ? Results.MARTIAN : GO_ON;
            case DEC_TTL -> decrementTtl(packet, TTL[((Plain) instruction).group()]);
            case MARK_CE -> markCongestion(packet, ECN[((Plain) instruction).group()]);
            case CLAMP_MSS -> Mss.clamp(packet, ((Sized) instruction).group(), ((Sized) instruction).bytes(), patch);
            case CHECK_MTU -> exceeds(packet, (Sized) instruction) ? Results.TOO_BIG : GO_ON;
            case SPLIT_OVER ->
                exceeds(packet, (Sized) instruction) && Fragmenter.permits(packet) ? Results.TOO_BIG : GO_ON;
            case WRAP -> wrap(packet, (Wrap) instruction, step.wrapper(), operands);
            case UNWRAP -> Unwrapper.unwrap(packet, ((Unwrap) instruction).type(), writer);
            case TO_IPV4, TO_IPV6 -> translator.translate(packet, (Translate) instruction, operands);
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

    private int markCongestion(Packet packet, Slot ecn) {
        return reader.load(packet, ecn) && reader.low != Ip.NOT_ECT ? writer.set(packet, ecn, 0, Ip.CE) : GO_ON;
    }

    private int wrap(Packet packet, Wrap wrap, Wrapper wrapper, long operands) {
        reader.load(packet, wrap.remote(), Wrap.remoteField(wrap.local()), operands);
        return wrapper.wrap(packet, reader.high, reader.low, operands);
    }

    private static boolean exceeds(Packet packet, Sized limit) {
        Group outermost = packet.groups[0];
        return outermost.l3 != Tuple.ABSENT && outermost.ipEnd - outermost.l3 > limit.bytes();
    }

    private static Slot[] inEachGroup(Field field) {
        return new Slot[] {Slot.of(field), Slot.of(field.in(1)), Slot.of(field.in(2))};
    }
}
