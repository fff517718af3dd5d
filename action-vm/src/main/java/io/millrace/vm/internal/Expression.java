package io.millrace.vm.internal;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Bytecode that leaves one value on the stack: a long, unless it is only passed to one of the {@link Primitives}. */
interface Expression {
    Expression ZERO = out -> out.visitInsn(Opcodes.LCONST_0);

    Map<String, String> SIGNATURES = Arrays.stream(Primitives.class.getDeclaredMethods())
            .collect(Collectors.toUnmodifiableMap(Method::getName, Type::getMethodDescriptor));

    void emit(MethodVisitor out);

    record Constant(long value) implements Expression {
        @Override
        public void emit(MethodVisitor out) {
            out.visitLdcInsn(value);
        }

        @Override
        public Expression raw(int bits) {
            return constant(Primitives.toRaw(value, bits));
        }
    }

    /** A number of 8, 16, 32 or 64 bits in memory, in the network's byte order. */
    record Load(Expression at, int bits) implements Expression {
        @Override
        public void emit(MethodVisitor out) {
            call("get" + bits, at).emit(out);
        }

        @Override
        public Expression raw(int wanted) {
            return wanted == bits ? call("raw" + bits, at) : Expression.super.raw(wanted);
        }
    }

    static Expression constant(long value) {
        return new Constant(value);
    }

    /** Its low bits as they lie in a packet, read in the machine's byte order. JDK 17 does not cancel two swaps itself. */
    default Expression raw(int bits) {
        return call("toRaw", this, constant(bits));
    }

    static Expression call(String primitive, Expression... arguments) {
        return out -> {
            Arrays.stream(arguments).forEach(argument -> argument.emit(out));
            String owner = Type.getInternalName(Primitives.class);
            out.visitMethodInsn(Opcodes.INVOKESTATIC, owner, primitive, SIGNATURES.get(primitive), false);
        };
    }

    default Expression plus(long addend) {
        return addend == 0 ? this : plus(constant(addend));
    }

    default Expression plus(Expression other) {
        return with(other, Opcodes.LADD);
    }

    default Expression times(Expression other) {
        return with(other, Opcodes.LMUL);
    }

    default Expression and(long mask) {
        return and(constant(mask));
    }

    default Expression and(Expression other) {
        return with(other, Opcodes.LAND);
    }

    default Expression xor(Expression other) {
        return with(other, Opcodes.LXOR);
    }

    default Expression shiftLeft(int bits) {
        return with(out -> out.visitLdcInsn(bits), Opcodes.LSHL);
    }

    default Expression shiftRight(int bits) {
        return with(out -> out.visitLdcInsn(bits), Opcodes.LUSHR);
    }

    private Expression with(Expression other, int opcode) {
        return out -> {
            emit(out);
            other.emit(out);
            out.visitInsn(opcode);
        };
    }
}
