package io.millrace.engine;

import io.millrace.engine.internal.observe.Count;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.parser.DropReason;
import java.util.Arrays;
import java.util.Map;

/** The sums of all workers' counters at one moment. Immutable. Under traffic they may disagree by a burst. */
public final class Counters {
    private final WorkerCounters sum;
    private final int open;
    private final Map<String, Long> namedDrops;

    Counters(WorkerCounters sum, int open, Map<String, Long> namedDrops) {
        this.namedDrops = namedDrops;
        this.sum = sum;
        this.open = open;
    }

    /** Packets given to a worker to process or resend. */
    public long received() {
        return fastPath() + slowPath();
    }

    /** Packets forwarded, with those that the engine copied or made. */
    public long sent() {
        return sum.get(Count.SENT);
    }

    public long dropped() {
        return Arrays.stream(DropReason.values()).mapToLong(this::drops).sum();
    }

    public long drops(DropReason reason) {
        return sum.drops(reason);
    }

    /** Packets that the present ports' layers dropped under a name of their own. They also count as {@code DENIED}. */
    public long drops(String reason) {
        return namedDrops.getOrDefault(reason, 0L);
    }

    /** Packets that hit a flow. */
    public long fastPath() {
        return l1Hits() + l2Hits();
    }

    public long l1Hits() {
        return sum.get(Count.L1_HITS);
    }

    public long l2Hits() {
        return sum.get(Count.L2_HITS);
    }

    /** Packets that hit no flow. */
    public long slowPath() {
        return sum.get(Count.MISSES);
    }

    /** Packets that went to the exception queue instead of their destination. */
    public long punted() {
        return sum.get(Count.PUNTED);
    }

    /** Copies of SYN, FIN and RST put in the exception queue. They are neither sent nor dropped. */
    public long duplicated() {
        return sum.get(Count.DUPLICATED);
    }

    /** Such copies for which it had no room. */
    public long duplicatesLost() {
        return sum.get(Count.DUPLICATES_LOST);
    }

    /** RSTs and ICMP errors that the engine made. */
    public long generated() {
        return sum.get(Count.GENERATED);
    }

    /** Those that it left unmade, to keep within their rate. */
    public long rateLimited() {
        return sum.get(Count.RATE_LIMITED);
    }

    /** Exceptions thrown by layers and callbacks. */
    public long errors() {
        return sum.get(Count.ERRORS);
    }

    public long connectionsCreated() {
        return sum.get(Count.CONNECTIONS_CREATED);
    }

    /** With any that are idle past their timeout, and that no poll has reached yet. */
    public int connectionsOpen() {
        return open;
    }
}
