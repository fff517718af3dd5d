package io.millrace.vm.internal;

import static io.millrace.vm.internal.Expression.ZERO;
import static io.millrace.vm.internal.Expression.call;
import static io.millrace.vm.internal.Expression.constant;
import static io.millrace.vm.internal.RoutineWriter.BATCH;
import static io.millrace.vm.internal.RoutineWriter.FRAME;
import static io.millrace.vm.internal.RoutineWriter.OPERANDS;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.internal.FieldCompiler.Value;
import io.millrace.vm.internal.Instruction.Assign;
import io.millrace.vm.internal.Instruction.Compare;
import io.millrace.vm.internal.Instruction.Has;
import io.millrace.vm.internal.Instruction.KeyedCall;
import io.millrace.vm.internal.Instruction.Plain;
import io.millrace.vm.internal.Instruction.Sized;
import io.millrace.vm.internal.Instruction.Swap;
import io.millrace.vm.internal.Instruction.Translate;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import org.objectweb.asm.Label;

/**
 * Compiles a program for one {@link io.millrace.parser.internal.FrameShape}. Offsets become constants, and whatever the shape
 * settles leaves no code. Whatever is rare or stops a packet is left to the interpreter.
 */
public final class ProgramCompiler {
    /** The JVM compiles no method of more than 8,000 bytes, and inlines no more than that into one. */
    private static final int MAX_BYTECODE = 3000;

    /** In place of the next step's index: the block has ended. */
    private static final int END = -1;

    /** Code that runs from a step, with these headers, to the next condition or the end. */
    private record Block(int step, Specimen.State state) {}

    private final Step[] steps;
    private final RoutineWriter out;
    private final Specimen specimen;
    private final FieldCompiler fields;
    private final HeaderCompiler headers;
    private final TranslationCompiler translations;
    private final Map<Block, Label> labels = new HashMap<>();
    private final Queue<Block> waiting = new ArrayDeque<>();

    private ProgramCompiler(Code code, Specimen specimen) {
        this.specimen = specimen;
        steps = code.steps;
        out = new RoutineWriter(code.calls() != 0);
        fields = new FieldCompiler(out, specimen);
        headers = new HeaderCompiler(out, specimen, fields);
        translations = new TranslationCompiler(out, specimen, fields);
    }

    public static Routine compile(Code code, int shape) {
        Specimen specimen = new Specimen(shape);
        try {
            return new ProgramCompiler(code, specimen).compileBlocks();
        } finally {
            Reference.reachabilityFence(specimen);
        }
    }

    private Routine compileBlocks() {
        labelOf(0);
        for (Block block = waiting.poll(); block != null; block = waiting.poll()) {
            specimen.restore(block.state);
            out.mark(labelOf(block.step));
            int next = block.step;
            while (next != END && next < steps.length) {
                fields.step = next;
                next = out.bytes() > MAX_BYTECODE ? leave() : joinKnownBlock(compile(steps[next], next + 1));
            }
            if (next != END) {
                fields.flush();
                out.finishPacket();
            }
        }
        return out.define();
    }

    /** Without this, each arm of a condition would have its own copy of the rest of the program. */
    private int joinKnownBlock(int next) {
        Label known = labels.get(new Block(next, specimen.state()));
        if (known == null) {
            return next;
        }
        fields.flush();
        out.jump(known);
        return END;
    }

    /** The label of the block that starts at a step, with the headers as they now are. */
    private Label labelOf(int step) {
        return labels.computeIfAbsent(new Block(step, specimen.state()), block -> {
            waiting.add(block);
            return new Label();
        });
    }

    /** Returns the step that comes next. */
    private int compile(Step step, int next) {
        Instruction instruction = step.instruction;
        return switch (step.opcode) {
            case SET, COPY -> assign((Assign) instruction, step.operandBase) ? next : leave();
            case SWAP -> swap((Swap) instruction) ? next : leave();
            case PUSH_VLAN, POP_VLAN, POP_VLANS, PUSH_ETHERNET, POP_ETHERNET, WRAP, UNWRAP ->
                headers.compile(step) ? next : leave();
            case TO_IPV4, TO_IPV6 -> translations.compile((Translate) instruction, step.operandBase) ? next : leave();
            case CHECK_HOP, CLAMP_MSS, CHECK_MTU, SPLIT_OVER -> check(step, next);
            case CALL -> police(step, next);
            case DEC_TTL -> decrementTtl(((Plain) instruction).group(), next);
            case MARK_CE -> markCongestion(((Plain) instruction).group(), next);
            case IF -> branch(step, next);
            case ELSE, FORWARD -> step.target;
            case DROP, PUNT, PART, END -> leave();
        };
    }

    private int leave() {
        fields.flush();
        out.leavePacket(fields.step);
        return END;
    }

    private boolean assign(Assign assign, int operandBase) {
        Value value = fields.load(assign.source(), assign.target().field(), operandBase);
        return value == null || set(assign.target(), value);
    }

    private boolean set(Slot slot, Value value) {
        boolean possible = fields.prepareToSet(slot, value);
        if (possible) {
            fields.set(slot, value);
        }
        return possible;
    }

    private boolean swap(Swap swap) {
        Value one = fields.load(swap.one());
        Value other = fields.load(swap.other());
        if (one == null || other == null) {
            return true;
        }
        if (!fields.prepareToSet(swap.one(), other) || !fields.prepareToSet(swap.other(), one)) {
            return false;
        }
        Value kept = new Value(out.keep(one.high()), out.keep(one.low()));
        fields.set(swap.one(), other);
        fields.set(swap.other(), kept);
        return true;
    }

    /** For the steps that do nothing to an ordinary packet. */
    private int check(Step step, int next) {
        Group outermost = specimen.group(0);
        if (step.instruction instanceof Sized limit && step.opcode != Opcode.CLAMP_MSS) {
            Expression bytes =
                    step.opcode == Opcode.SPLIT_OVER ? fields.splittableBytes(outermost) : fields.ipBytes(outermost);
            fields.require(bytes, Relation.AT_MOST, constant(limit.bytes()));
        } else if (step.instruction instanceof Sized clamp) {
            Value flags = fields.load(Slot.of(Field.TCP_FLAGS.in(clamp.group())));
            fields.require(flags == null ? ZERO : flags.low().and(Wire.SYN), Relation.EQUAL, ZERO);
        } else if (outermost.hasEthernet) {
            fields.require(call("get8", FRAME).and(1), Relation.EQUAL, ZERO); // not to a link's group
        }
        return next;
    }

    private int police(Step step, int next) {
        Group outermost = specimen.group(0);
        Value source = Objects.requireNonNull(
                fields.load(Slot.of(outermost.ipVersion == 4 ? Field.IPV4_SRC : Field.IPV6_SRC)));
        Expression conforms = call(
                "conforms",
                BATCH,
                RoutineWriter.DESCRIPTOR,
                constant(step.callIndex),
                step.instruction instanceof KeyedCall ? call("get64", OPERANDS.plus(step.operandBase)) : ZERO,
                constant(outermost.ipVersion),
                fields.ipBytes(outermost),
                source.high(),
                source.low());
        fields.require(conforms, Relation.NOT_EQUAL, ZERO);
        return next;
    }

    private int decrementTtl(int group, int next) {
        if (group < specimen.packet.depth) {
            fields.decrementTtl(group);
        }
        return next;
    }

    private int markCongestion(int group, int next) {
        if (group < specimen.packet.depth) {
            Label done = new Label();
            fields.flush();
            out.jumpIf(fields.get(Field.IP_ECN, group), Relation.EQUAL, constant(Ip.NOT_ECT), done);
            set(Slot.of(Field.IP_ECN.in(group)), new Value(constant(Ip.CE)));
            fields.flush();
            out.mark(done);
        }
        return next;
    }

    private int branch(Step step, int next) {
        if (step.instruction instanceof Has has) {
            return FieldReader.test(specimen.packet, has) ? next : step.target;
        }
        Compare compare = (Compare) step.instruction;
        int ifHolds = compare.negated() ? step.target : next;
        int ifNot = compare.negated() ? next : step.target;
        Value left = fields.load(compare.slot());
        Value right = fields.load(compare.value(), compare.slot().field(), step.operandBase);
        if (left == null || right == null) {
            return ifNot;
        }
        Source mask = compare.mask();
        Expression high = mask == null ? left.high() : left.high().and(mask.high());
        Expression low = mask == null ? left.low() : left.low().and(mask.low());
        fields.flush();
        out.jumpIf(call("compare", high, low, right.high(), right.low()), compare.relation(), ZERO, labelOf(ifHolds));
        out.jump(labelOf(ifNot));
        return END;
    }
}
