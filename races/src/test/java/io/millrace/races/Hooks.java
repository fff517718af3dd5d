package io.millrace.races;

/** What the {@link SteppingLoader} makes the library call. */
public final class Hooks {
    static final Blocks BLOCKS = new Blocks();

    private Hooks() {}

    public static void step() {
        if (Thread.currentThread() instanceof Runner runner) {
            runner.step();
        }
    }

    /** Memory outside the arenas is one thread's own, and so is no step. */
    public static void access(long address) {
        if (BLOCKS.contain(address)) {
            step();
            BLOCKS.requireUnfreed(address);
        }
    }

    public static void lock(Object monitor) {
        if (Thread.currentThread() instanceof Runner runner) {
            runner.lock(monitor);
        }
    }

    public static void parkNanos(long unusedNanos) {
        if (!(Thread.currentThread() instanceof Runner runner)) {
            throw new AssertionError("it waits, and no other thread is running");
        }
        runner.await();
    }

    public static long allocateMemory(long bytes) {
        return BLOCKS.allocate(bytes);
    }

    public static void freeMemory(long address) {
        BLOCKS.free(address);
    }
}
