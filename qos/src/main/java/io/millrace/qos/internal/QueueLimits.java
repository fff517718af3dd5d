package io.millrace.qos.internal;

import java.util.random.RandomGenerator;

/** How long a flow's queue may grow, and the RED curve by which it marks congestion (Zhu et al., SIGCOMM 2015). In IP bytes. */
public record QueueLimits(long queueBytes, long ecnMinBytes, long ecnMaxBytes, double ecnMaxProbability) {
    private static final long MAX_QUEUE_BYTES = 1L << 40;
    private static final long LEAST_DEFAULT_BYTES = 64 << 10;

    public QueueLimits {
        if (queueBytes < 0 || queueBytes > MAX_QUEUE_BYTES) {
            throw new IllegalArgumentException("a queue must be from 0 bytes to 1 TiB, not " + queueBytes);
        }
        if (ecnMinBytes < 0 || ecnMaxBytes < ecnMinBytes) {
            throw new IllegalArgumentException(
                    "ECN thresholds must have 0 <= min <= max, not min " + ecnMinBytes + " and max " + ecnMaxBytes);
        }
        if (!(ecnMaxProbability >= 0 && ecnMaxProbability <= 1)) {
            throw new IllegalArgumentException("a probability must be from 0 to 1, not " + ecnMaxProbability);
        }
    }

    /** 50 ms at the rate and at least 64 KiB, with no marking. */
    public static QueueLimits defaultFor(long bitsPerSecond) {
        long bytes = Math.min(MAX_QUEUE_BYTES, Math.max(LEAST_DEFAULT_BYTES, bitsPerSecond / 8 / 20));
        return new QueueLimits(bytes, Long.MAX_VALUE, Long.MAX_VALUE, 0);
    }

    public QueueLimits withQueue(long bytes) {
        return new QueueLimits(bytes, ecnMinBytes, ecnMaxBytes, ecnMaxProbability);
    }

    public QueueLimits withEcn(long minBytes, long maxBytes, double maxProbability) {
        return new QueueLimits(queueBytes, minBytes, maxBytes, maxProbability);
    }

    /** Whether to mark a packet that finds this much ahead of it. */
    boolean marks(long backlog, RandomGenerator random) {
        if (backlog <= ecnMinBytes || backlog > ecnMaxBytes) {
            return backlog > ecnMaxBytes;
        }
        return random.nextDouble() * (ecnMaxBytes - ecnMinBytes) < ecnMaxProbability * (backlog - ecnMinBytes);
    }
}
