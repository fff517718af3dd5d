package io.millrace.vm.internal;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.List;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Has the JIT compiler compile a function on its own, and call it directly.
 *
 * <p>Left alone, it may inline a burst's stages into the caller's loop until its budget runs out, and then leave the smallest methods as
 * calls: the {@code nat} race lost a quarter in some runs. A virtual call prevents that too, but is mispredicted. Java has no annotation
 * for it, so the function gets a wrapper that is too long to be inlined.
 */
public final class Outliner {
    /** HotSpot inlines no method of more than 325 bytes. */
    private static final int PADDING = 400;

    private static final String BODY = "body";

    private Outliner() {}

    /** The type is an interface of the lookup's package, with one method. The caller keeps the result in a static final field. */
    public static <T> T outline(MethodHandles.Lookup lookup, Class<T> type, T body) {
        String name = Type.getInternalName(type) + "Outlined";
        ClassWriter out = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        String parent = Type.getInternalName(Object.class);
        out.visit(Opcodes.V17, Opcodes.ACC_FINAL, name, null, parent, new String[] {Type.getInternalName(type)});
        HiddenClasses.writeInitialisers(out, name, parent, BODY, type, 1);

        Method method = type.getDeclaredMethods()[0];
        String signature = Type.getMethodDescriptor(method);
        MethodVisitor code = out.visitMethod(Opcodes.ACC_PUBLIC, method.getName(), signature, null, null);
        for (int i = 0; i < PADDING; i++) {
            code.visitInsn(Opcodes.NOP);
        }
        code.visitFieldInsn(Opcodes.GETSTATIC, name, BODY + 0, Type.getDescriptor(type));
        int slot = 1;
        for (Type argument : Type.getArgumentTypes(method)) {
            code.visitVarInsn(argument.getOpcode(Opcodes.ILOAD), slot);
            slot += argument.getSize();
        }
        code.visitMethodInsn(Opcodes.INVOKEINTERFACE, Type.getInternalName(type), method.getName(), signature, true);
        code.visitInsn(Type.getReturnType(method).getOpcode(Opcodes.IRETURN));
        code.visitMaxs(0, 0);
        return type.cast(HiddenClasses.instantiate(lookup, out, List.of(body)));
    }
}
