package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.SystemException;

/** The receiving side of a {@link Channel}, which lets one thread at a time call it. */
interface Receiver {
    /** For a queue that only sends. */
    Receiver NONE = new Receiver() {
        @Override
        public void receive(ReceiveBatch batch) {}

        @Override
        public void release() {}

        @Override
        public int fd() {
            return -1;
        }
    };

    /** Adds waiting packets to the batch while it has room. */
    void receive(ReceiveBatch batch);

    /** Frees the memory of all the packets that it has added. */
    void release();

    /** The descriptor that is readable when frames are waiting. */
    int fd();

    /** Whether there is work that {@link #fd} does not show. It may be called after the close, so it reads no ring. */
    default boolean hasWork() {
        return false;
    }

    /**
     * Asks that {@link #fd} show the next frame, and returns how long the worker may sleep on it. It may be called after
     * the close, and while another thread receives.
     */
    default long prepareToSleep() {
        return hasWork() ? 0 : Long.MAX_VALUE;
    }

    /** False if no frame that it returns can have gone to another process too, even in an upgrade. */
    default boolean mayDuplicate() {
        return true;
    }

    /** How many frames are known to be waiting. */
    default int unread() {
        return 0;
    }

    /**
     * Adds what the kernel has counted since the last call. The port's thread calls it, possibly while a worker
     * receives.
     */
    default void collectStatistics(Counts portCounts) throws SystemException {}

    /** Sets the interface's MTU. The port's thread calls it, possibly while a worker receives. */
    default void setMtu(int mtu) {}
}
