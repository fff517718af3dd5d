package io.millrace.engine.internal.observe;

/** What each worker counts, beside its drops. */
public enum Count {
    L1_HITS,
    L2_HITS,
    MISSES,
    SENT,
    PUNTED,
    DUPLICATED,
    DUPLICATES_LOST,
    GENERATED,
    RATE_LIMITED,
    ERRORS,
    CONNECTIONS_CREATED
}
