package io.millrace.cli.run;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;

/**
 * Turns off transparent huge pages. The flow table's memory is committed when a worker first touches it. Clearing a
 * huge page at that moment would stop traffic for milliseconds at a time after every start and upgrade, and huge pages
 * gain little beside the kernel's cost per packet.
 */
final class HugePages {
    private static final int PR_SET_THP_DISABLE = 41;

    private HugePages() {}

    /** Applies to the whole process. If the system refuses, nothing changes. */
    static void turnOff() {
        NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction("prctl")
                .invokeInt(new Object[] {PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L});
    }
}
