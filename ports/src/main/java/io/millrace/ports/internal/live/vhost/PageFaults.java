package io.millrace.ports.internal.live.vhost;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/**
 * Makes a SIGBUS in the guest's memory surface where we can catch it.
 *
 * <p>A front end can truncate the file behind its memory at any time, and DPDK's files cannot be sealed against that.
 * HotSpot survives the SIGBUS: it skips the load, the store or the rest of the copy, and throws {@link InternalError}
 * later. On JDK 17 that can be millions of packets later, in the middle of the engine. So all code that touches the
 * guest's memory follows these rules:
 *
 * <ul>
 *   <li>It runs in a {@code try} that catches {@link InternalError}, and calls {@link #raisePending} before it leaves.
 *   <li>It changes nothing but its own ring and list of frames, since it may be cut short anywhere.
 *   <li>It uses only plain loads and stores and {@code Memory.copy}. JDK 17 does not survive a fault in a fill.
 *   <li>A skipped load leaves any 64 bits in its register, whatever its type. So a narrow value is masked by a variable
 *       before it forms an address, since the compiler would drop a check that the type makes needless.
 * </ul>
 *
 * <p>Sealing or measuring the file would not do: a hole in hugetlbfs faults too, and a file can shrink and grow between
 * two looks. Tested by ShrinkingMemoryTest, in the interpreter and under each compiler.
 */
final class PageFaults {
    private static final Runnable NOTHING = () -> {};
    private static final Object[] NO_ARGUMENTS = {};
    private static final Method RUN;

    static {
        try {
            RUN = NOTHING.getClass().getMethod("run");
        } catch (NoSuchMethodException e) {
            throw new AssertionError(e);
        }
        RUN.setAccessible(true);
    }

    private PageFaults() {}

    /** Throws {@link InternalError} if this thread has had a fault. It allocates nothing, and makes no system call. */
    static void raisePending() {
        // JDK 17 raises the error when the JVM calls into Java. Reflection on a lambda's hidden class always does that.
        try {
            RUN.invoke(NOTHING, NO_ARGUMENTS);
        } catch (InvocationTargetException e) {
            throw new InternalError(e.getCause());
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
        // Later JDKs raise it when any native method returns.
        var unused = Thread.holdsLock(NOTHING);
    }
}
