package io.millrace.ipfix.internal;

/** What has happened to a connection, with the {@code flowEndReason} that its records then have (RFC 5102, 5.11.3). */
enum Event {
    /** It has begun to use a translation. That ends nothing, and gives no flow record. */
    OPENED(0),
    IDLE_TIMEOUT(1),
    /** It goes on, and its counts are due. */
    ACTIVE_TIMEOUT(2),
    /** TCP has closed it. */
    END_DETECTED(3),
    FORCED_END(4),
    /** It goes on with other endpoints, which ends the flows that had these. */
    MOVED(4),
    LACK_OF_RESOURCES(5);

    final int flowEndReason;

    Event(int flowEndReason) {
        this.flowEndReason = flowEndReason;
    }
}
