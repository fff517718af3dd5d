package io.millrace.ports.internal.live.vhost;

/**
 * What is wrong with a ring. Each is made in advance, because the code that throws one may have a {@linkplain
 * PageFaults page fault} pending, and so must not load classes or format text.
 */
@SuppressWarnings("StaticAssignmentOfThrowable") // they have no stack trace, and no other state
final class RingFault extends Exception {
    static final RingFault MEMORY_GONE = new RingFault("the guest's memory has shrunk, or has no page to give");
    static final RingFault MISPLACED = new RingFault("the ring is misaligned, or outside the guest's memory");
    static final RingFault OVERRUN = new RingFault("more buffers are available than the ring holds");
    static final RingFault BAD_INDEX = new RingFault("a descriptor's index is outside its table");
    static final RingFault BAD_ADDRESS = new RingFault("a descriptor points outside the guest's memory");
    static final RingFault LONG_CHAIN =
            new RingFault("a chain loops, or has over " + Chain.MAX_DESCRIPTORS + " descriptors");
    static final RingFault BAD_INDIRECT = new RingFault("an indirect table is nested, chained or of a bad length");
    static final RingFault WRONG_DIRECTION = new RingFault("a descriptor's WRITE flag does not suit its ring");
    static final RingFault NO_HEADER = new RingFault("a buffer is shorter than the virtio-net header");

    private static final long serialVersionUID = 1;

    private RingFault(String cause) {
        super(cause, null, false, false);
    }
}
