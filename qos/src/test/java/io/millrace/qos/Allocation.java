package io.millrace.qos;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

final class Allocation {
    private Allocation() {}

    /** The least that a few runs allocate, since the first loads classes and the compiler may disturb another. */
    static long bytesOf(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int run = 0; run < 20 && least > 0; run++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            work.run();
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }
}
