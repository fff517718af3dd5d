package io.millrace.vm.internal;

import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;

/** The packets that a {@link Routine} works on, and what it says of them. Each thread has its own. */
public final class Batch {
    /** What a routine does at a {@code call}. */
    public interface Policers {
        /**
         * Whether a packet has passed the program's {@code index}th call untouched. If not, the call has had no effect. The key is
         * 0 for a call that takes none, and the rest is of the outermost IP header as the call meets it.
         */
        boolean conforms(long descriptor, int index, long key, int ipVersion, int ipBytes, long srcHigh, long srcLow);
    }

    /** For each packet that is left, the step that comes next. */
    public final int[] steps = new int[Burst.MAX_CAPACITY];

    /** The address of the first packet's {@link Descriptor}. */
    public long descriptors;

    /** The packets that routines have left for the interpreter, a bit each. The caller clears it. */
    public long left;

    final Policers policers;

    public Batch(Policers policers) {
        this.policers = policers;
    }

    public long descriptor(int index) {
        return descriptors + (long) index * Descriptor.BYTES;
    }

    public void setOperands(int index, long address) {
        Descriptor.setOperands(descriptor(index), address);
    }

    /** Leaves the first of some packets for the interpreter. */
    public void leave(long packets, int step) {
        steps[Long.numberOfTrailingZeros(packets)] = step;
        left |= Long.lowestOneBit(packets);
    }
}
