package io.millrace.cli.run;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;

/**
 * The flow table's memory is committed as connections first touch it, on a worker. Clearing a huge page for each would
 * stop all traffic for milliseconds at a time after every start and upgrade, and gains little beside the kernel's cost.
 */
final class HugePages {
    private static final int PR_SET_THP_DISABLE = 41;

    private HugePages() {}

    /** For the whole process. Where the system refuses, they stay as they were. */
    static void turnOff() {
        NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction("prctl")
                .invokeInt(new Object[] {PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L});
    }
}
