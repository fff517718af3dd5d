package io.millrace.vm.internal;

import static io.millrace.vm.internal.Expression.ZERO;
import static io.millrace.vm.internal.Expression.call;
import static io.millrace.vm.internal.Expression.constant;

import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Writes the class of one {@link Routine}: a loop over the packets, whose body the caller fills in.
 */
final class RoutineWriter {
    /** A local variable of type long. */
    record Variable(int slot) implements Expression {
        @Override
        public void emit(MethodVisitor out) {
            out.visitVarInsn(Opcodes.LLOAD, slot);
        }
    }

    static final Expression BATCH = out -> out.visitVarInsn(Opcodes.ALOAD, 3);

    // Of the packet in hand.
    static final Variable DESCRIPTOR = new Variable(4);
    static final Variable FRAME = new Variable(6);
    static final Variable OPERANDS = new Variable(8);

    private static final Variable PACKETS = new Variable(1);
    private static final String PARENT = Type.getInternalName(Routine.class);
    private static final String NAME = PARENT + "Code";
    private static final String WRAPPER = Type.getDescriptor(Wrapper.class);

    private final ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
    private final MethodVisitor out;
    private final List<Wrapper> wrappers = new ArrayList<>();
    private final Label loop = new Label();
    private final Label nextPacket = new Label();
    private final Label end = new Label();
    private final boolean stopsAtFirstLeft;
    private int nextSlot = OPERANDS.slot + 2;

    RoutineWriter(boolean stopsAtFirstLeft) {
        this.stopsAtFirstLeft = stopsAtFirstLeft;
        type.visit(Opcodes.V17, Opcodes.ACC_FINAL, NAME, null, PARENT, null);
        String signature = Type.getMethodDescriptor(Type.VOID_TYPE, Type.LONG_TYPE, Type.getType(Batch.class));
        out = type.visitMethod(Opcodes.ACC_PUBLIC, "run", signature, null, null);
        mark(loop);
        jumpIf(PACKETS, Relation.EQUAL, ZERO, end);
        assign(DESCRIPTOR, call("descriptor", BATCH, PACKETS));
        assign(FRAME, call("frame", DESCRIPTOR));
        assign(OPERANDS, call("operands", DESCRIPTOR));
    }

    /** Works out a value now, for use later. */
    Variable keep(Expression value) {
        Variable variable = new Variable(nextSlot);
        nextSlot += 2;
        assign(variable, value);
        return variable;
    }

    void assign(Variable variable, Expression value) {
        value.emit(out);
        out.visitVarInsn(Opcodes.LSTORE, variable.slot);
    }

    /** Calls a primitive that returns nothing. */
    void run(String primitive, Expression... arguments) {
        call(primitive, arguments).emit(out);
    }

    Expression constantOf(Wrapper wrapper) {
        String field = "wrapper" + wrappers.size();
        wrappers.add(wrapper);
        return code -> code.visitFieldInsn(Opcodes.GETSTATIC, NAME, field, WRAPPER);
    }

    void mark(Label label) {
        out.visitLabel(label);
    }

    void jump(Label to) {
        out.visitJumpInsn(Opcodes.GOTO, to);
    }

    /** The comparison is signed. */
    void jumpIf(Expression left, Relation relation, Expression right, Label to) {
        left.emit(out);
        right.emit(out);
        out.visitInsn(Opcodes.LCMP);
        int opcode = switch (relation) {
            case EQUAL -> Opcodes.IFEQ;
            case NOT_EQUAL -> Opcodes.IFNE;
            case BELOW -> Opcodes.IFLT;
            case AT_MOST -> Opcodes.IFLE;
            case ABOVE -> Opcodes.IFGT;
            case AT_LEAST -> Opcodes.IFGE;
        };
        out.visitJumpInsn(opcode, to);
    }

    void finishPacket() {
        jump(nextPacket);
    }

    /** Leaves the packet for the interpreter. */
    void leavePacket(int step) {
        run("leave", BATCH, PACKETS, constant(step));
        jump(stopsAtFirstLeft ? end : nextPacket);
    }

    /** The bytecode so far. */
    int bytes() {
        Label here = new Label();
        mark(here);
        return here.getOffset();
    }

    Routine define() {
        mark(nextPacket);
        assign(PACKETS, PACKETS.and(PACKETS.plus(-1)));
        jump(loop);
        mark(end);
        HiddenClasses.finish(out);
        HiddenClasses.writeInitialisers(type, NAME, PARENT, "wrapper", Wrapper.class, wrappers.size());
        return (Routine) HiddenClasses.instantiate(MethodHandles.lookup(), type, wrappers);
    }
}
