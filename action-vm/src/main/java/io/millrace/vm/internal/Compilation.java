package io.millrace.vm.internal;

import io.millrace.vm.Program;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * One program's routine for one shape, from when it is asked for until it is evicted. The process keeps a bounded cache of them, so
 * equal programs share code across ports, reloads and engines.
 */
public final class Compilation {
    private static final int CAPACITY = 4096;
    private static final int WAYS = 8;
    private static final AtomicReferenceArray<@Nullable Compilation> CACHE = new AtomicReferenceArray<>(CAPACITY);
    private static final AtomicInteger SERIALS = new AtomicInteger();

    /** Differs from those of the compilations made shortly before and after. */
    public final int serial = SERIALS.getAndIncrement();

    final int shape;

    private final Program program;
    private volatile @Nullable Routine routine;
    private volatile boolean evicted;

    private Compilation(Program program, int shape) {
        this.program = program;
        this.shape = shape;
    }

    /** Null until it is ready, and again once it is evicted. */
    public @Nullable Routine routine() {
        return evicted ? null : routine;
    }

    boolean isEvicted() {
        return evicted;
    }

    static @Nullable Compilation find(Program program, int shape) {
        int first = firstWay(program, shape);
        for (int way = first; way < first + WAYS; way++) {
            Compilation known = CACHE.get(way);
            if (known != null && known.shape == shape && known.program.equals(program)) {
                return known;
            }
        }
        return null;
    }

    /** Starts to compile, in the place of the oldest of its set. The compiler is mostly {@link ForkJoinPool#commonPool}. */
    static Compilation start(Program program, int shape, Executor compiler) {
        Compilation started = new Compilation(program, shape);
        int first = firstWay(program, shape);
        int victim = first;
        for (int way = first; way < first + WAYS; way++) {
            victim = started.ageAt(way) > started.ageAt(victim) ? way : victim;
        }
        Compilation old = CACHE.getAndSet(victim, started);
        if (old != null) {
            old.evicted = true;
            old.routine = null;
        }
        compiler.execute(started::compile);
        return started;
    }

    private void compile() {
        routine = evicted ? null : ProgramCompiler.compile(Code.of(program), shape);
        if (evicted) { // meanwhile, and its class must not stay loaded
            routine = null;
        }
    }

    private int ageAt(int way) {
        Compilation other = CACHE.get(way);
        return other == null ? Integer.MAX_VALUE : serial - other.serial;
    }

    private static int firstWay(Program program, int shape) {
        return (int) ((31L * program.hashCode() + shape) * 0x9e37_79b9_7f4a_7c15L >>> 32) & CAPACITY - WAYS;
    }
}
