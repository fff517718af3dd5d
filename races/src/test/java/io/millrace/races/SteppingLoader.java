package io.millrace.races;

import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACC_SYNCHRONIZED;
import static org.objectweb.asm.Opcodes.ACC_VOLATILE;
import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASM9;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.LLOAD;
import static org.objectweb.asm.Opcodes.MONITORENTER;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.FieldVisitor;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;

/**
 * Loads the library, and the queues that it uses, with a call to {@link Hooks} before each step: an access to native
 * memory, a volatile field or an atomic. So the shipped classes need no hook of their own.
 */
final class SteppingLoader extends ClassLoader {
    private static final Pattern OWN = Pattern.compile("(io/millrace|org/jctools|org/agrona/concurrent/ringbuffer)/.*");
    private static final Pattern UNCHANGED = Pattern.compile("io/millrace/(races|testkit)/.*");
    private static final Pattern SHARED_STATE =
            Pattern.compile("java/util/concurrent/.*|java/lang/invoke/VarHandle|org/agrona/concurrent/AtomicBuffer");
    private static final String MEMORY = "io/millrace/hash/internal/Memory";
    private static final String HOOKS = "io/millrace/races/Hooks";
    /** Calls that go to the hook of the same name instead. */
    private static final Set<String> DIVERTED = Set.of(
            "org/agrona/UnsafeApi.allocateMemory",
            "org/agrona/UnsafeApi.freeMemory",
            "java/util/concurrent/locks/LockSupport.parkNanos");

    private final Map<String, Set<String>> volatileFields = new HashMap<>();

    SteppingLoader() {
        super(SteppingLoader.class.getClassLoader());
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        String path = name.replace('.', '/');
        if (!OWN.matcher(path).matches()) {
            return super.loadClass(name, resolve);
        }
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) {
            return loaded;
        }
        byte[] bytes = UNCHANGED.matcher(path).matches() ? read(path) : instrument(path);
        return defineClass(name, bytes, 0, bytes.length);
    }

    private byte[] read(String path) {
        try (InputStream in = getParent().getResourceAsStream(path + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private byte[] instrument(String path) {
        var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        var visitor = new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] thrown) {
                return new Steps(super.visitMethod(access, name, type, signature, thrown), path, access, type);
            }
        };
        new ClassReader(read(path)).accept(visitor, 0);
        return writer.toByteArray();
    }

    private Set<String> volatileFieldsOf(String path) {
        return volatileFields.computeIfAbsent(path, unused -> {
            Set<String> names = new HashSet<>();
            var visitor = new ClassVisitor(ASM9) {
                @Override
                public FieldVisitor visitField(int access, String name, String type, String signature, Object value) {
                    if ((access & ACC_VOLATILE) != 0) {
                        names.add(name);
                    }
                    return null;
                }
            };
            new ClassReader(read(path)).accept(visitor, ClassReader.SKIP_CODE);
            return names;
        });
    }

    private final class Steps extends MethodVisitor {
        private final String path;
        private final int access;
        private final String methodType;

        Steps(MethodVisitor next, String path, int access, String methodType) {
            super(ASM9, next);
            this.path = path;
            this.access = access;
            this.methodType = methodType;
        }

        @Override
        public void visitCode() {
            super.visitCode();
            if (path.equals(MEMORY) && methodType.startsWith("(J")) {
                super.visitVarInsn(LLOAD, 0);
                hook("access", "(J)V");
            } else if ((access & ACC_SYNCHRONIZED) != 0) {
                if ((access & ACC_STATIC) != 0) {
                    super.visitLdcInsn(Type.getObjectType(path));
                } else {
                    super.visitVarInsn(ALOAD, 0);
                }
                hook("lock", "(Ljava/lang/Object;)V");
            }
        }

        @Override
        public void visitInsn(int opcode) {
            if (opcode == MONITORENTER) {
                super.visitInsn(DUP);
                hook("lock", "(Ljava/lang/Object;)V");
            }
            super.visitInsn(opcode);
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String type) {
            if (OWN.matcher(owner).matches() && volatileFieldsOf(owner).contains(name)) {
                hook("step", "()V");
            }
            super.visitFieldInsn(opcode, owner, name, type);
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String type, boolean onInterface) {
            if (DIVERTED.contains(owner + "." + name)) {
                hook(name, type);
                return;
            }
            boolean ofGate = owner.endsWith("Arena$Gate"); // which is an atomic by inheritance
            if (!name.equals("<init>") && (ofGate || SHARED_STATE.matcher(owner).matches())) {
                hook("step", "()V");
            }
            super.visitMethodInsn(opcode, owner, name, type, onInterface);
        }

        @Override
        public void visitInvokeDynamicInsn(String name, String type, Handle bootstrap, Object... arguments) {
            Object[] diverted = arguments.clone();
            for (int i = 0; i < diverted.length; i++) {
                if (diverted[i] instanceof Handle target
                        && DIVERTED.contains(target.getOwner() + "." + target.getName())) {
                    diverted[i] = new Handle(target.getTag(), HOOKS, target.getName(), target.getDesc(), false);
                }
            }
            super.visitInvokeDynamicInsn(name, type, bootstrap, diverted);
        }

        private void hook(String name, String type) {
            super.visitMethodInsn(INVOKESTATIC, HOOKS, name, type, false);
        }
    }
}
