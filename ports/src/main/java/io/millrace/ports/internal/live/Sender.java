package io.millrace.ports.internal.live;

/**
 * The sending side of a {@link Channel}, which lets one thread at a time call it. It counts each packet as sent or
 * dropped.
 */
interface Sender {
    /** Copies a packet. Returns false if it is already lost. */
    boolean send(long packet, int length);

    void flush();

    /** Whether the last flush left packets in the ring, which need another flush. */
    default boolean hasBacklog() {
        return false;
    }
}
