package io.millrace.vm.internal;

import io.millrace.parser.internal.FrameShape;
import io.millrace.vm.Program;
import java.util.concurrent.ForkJoinPool;
import org.jspecify.annotations.Nullable;

/**
 * The compiled forms of one use of a program, by shape. A program is compiled once it has proved busy, on the JVM's common pool.
 * Threads share this without order: one that misses another's write only looks again.
 */
public final class Routines {
    /** Compiling and warming a routine costs about as much as interpreting many thousand packets. */
    private static final int PACKETS_BEFORE_COMPILING = 1024;

    /** So that more busy programs than the cache holds do not keep the compiler at work. */
    private static final int PACKETS_AFTER_EVICTION = 1 << 20;

    private static final int SLOTS = 32;

    private static volatile boolean eager;

    private final Program program;
    private final @Nullable Compilation[] byShape = new Compilation[SLOTS];
    private int untilCompiling = PACKETS_BEFORE_COMPILING;

    public Routines(Program program) {
        this.program = program;
    }

    /** For tests, whose few packets would never reach compiled code: compiles at a first packet, on its thread. */
    public static void compileEagerly(boolean on) {
        eager = on;
    }

    /** What {@link #of} last gave for a shape, or null. It may have no routine. */
    public @Nullable Compilation known(int shape) {
        Compilation known = byShape[slotOf(shape)];
        return known != null && known.shape == shape ? known : null;
    }

    /** For a packet that is about to be run. Null while the program has not been busy enough. */
    public @Nullable Compilation of(int shape) {
        Compilation known = known(shape);
        return known != null && !known.isEvicted() ? known : findOrStart(shape);
    }

    private @Nullable Compilation findOrStart(int shape) {
        Compilation known = byShape[slotOf(shape)];
        if (known != null && known.isEvicted()) {
            untilCompiling = PACKETS_AFTER_EVICTION;
        }
        Compilation found = Compilation.find(program, shape);
        if (found == null && (eager || --untilCompiling <= 0)) {
            untilCompiling = PACKETS_BEFORE_COMPILING;
            found = Compilation.start(program, shape, eager ? Runnable::run : ForkJoinPool.commonPool());
        }
        if (found != known) {
            byShape[slotOf(shape)] = found;
        }
        return found;
    }

    /** The inner group and whether there is a tunnel. Few programs meet two kinds of tunnel. */
    private static int slotOf(int shape) {
        return 2 * FrameShape.inner(shape) + (FrameShape.isTunnelled(shape) ? 1 : 0);
    }
}
