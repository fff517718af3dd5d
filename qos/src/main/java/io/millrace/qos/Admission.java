package io.millrace.qos;

/** What a {@link PacketShaper} does with a packet. More constants may be added. */
public enum Admission {
    /** It is within its rates, and has been charged. Send it now; the shaper kept no copy. */
    PASS,
    /** The shaper has a copy, which a later poll returns. */
    HELD,
    /** Drop it: its flow's queue is full. */
    QUEUE_FULL,
    /** Drop it: the buffer that all flows share has no room for it. */
    BUFFER_FULL,
    /** Drop it: it is larger than its flow's burst or the port's, so that bucket can never hold its size. */
    OVER_BURST
}
