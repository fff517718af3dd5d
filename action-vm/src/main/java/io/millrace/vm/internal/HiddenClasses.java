package io.millrace.vm.internal;

import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Loads generated classes that have objects as constants. They are hidden, so the JVM unloads each once it is unreachable.
 *
 * <p>An embedder's other libraries may choose the version of ASM, so this package uses nothing that ASM 5 lacks.
 */
final class HiddenClasses {
    private HiddenClasses() {}

    /** Writes a constructor, and a static field for each constant, named by a prefix and its index. */
    static void writeInitialisers(
            ClassWriter out, String name, String parent, String prefix, Class<?> constantType, int constants) {
        MethodVisitor constructor = out.visitMethod(Opcodes.ACC_PUBLIC, "<init>", "()V", null, null);
        constructor.visitVarInsn(Opcodes.ALOAD, 0);
        constructor.visitMethodInsn(Opcodes.INVOKESPECIAL, parent, "<init>", "()V", false);
        finish(constructor);

        String handles = Type.getInternalName(MethodHandles.class);
        String lookup = MethodType.methodType(MethodHandles.Lookup.class).toMethodDescriptorString();
        String classDataAt = MethodType.methodType(
                        Object.class, MethodHandles.Lookup.class, String.class, Class.class, int.class)
                .toMethodDescriptorString();
        String type = Type.getDescriptor(constantType);
        MethodVisitor statics = out.visitMethod(Opcodes.ACC_STATIC, "<clinit>", "()V", null, null);
        for (int i = 0; i < constants; i++) {
            out.visitField(Opcodes.ACC_STATIC | Opcodes.ACC_FINAL, prefix + i, type, null, null);
            statics.visitMethodInsn(Opcodes.INVOKESTATIC, handles, "lookup", lookup, false);
            statics.visitLdcInsn(ConstantDescs.DEFAULT_NAME);
            statics.visitLdcInsn(Type.getType(constantType));
            statics.visitLdcInsn(i);
            statics.visitMethodInsn(Opcodes.INVOKESTATIC, handles, "classDataAt", classDataAt, false);
            statics.visitTypeInsn(Opcodes.CHECKCAST, Type.getInternalName(constantType));
            statics.visitFieldInsn(Opcodes.PUTSTATIC, name, prefix + i, type);
        }
        finish(statics);
    }

    /** Ends a method that returns nothing. */
    static void finish(MethodVisitor method) {
        method.visitInsn(Opcodes.RETURN);
        method.visitMaxs(0, 0);
    }

    static Object instantiate(MethodHandles.Lookup lookup, ClassWriter type, List<?> constants) {
        try {
            MethodHandles.Lookup hidden = lookup.defineHiddenClassWithClassData(type.toByteArray(), constants, true);
            return hidden.findConstructor(hidden.lookupClass(), MethodType.methodType(void.class))
                    .invoke();
        } catch (Throwable e) {
            throw new LinkageError("cannot load generated code", e);
        }
    }
}
