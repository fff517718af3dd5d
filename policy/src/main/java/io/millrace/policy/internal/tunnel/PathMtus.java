package io.millrace.policy.internal.tunnel;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.LayerState;
import io.millrace.engine.Metric;
import io.millrace.engine.Revision;
import io.millrace.engine.Step;
import io.millrace.policy.internal.Hashes;
import io.millrace.policy.internal.Observer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * The MTUs that an engine's tunnels have learnt of their paths (RFC 1191 and 8201). It is a lock-free cache of 65,536
 * paths in sets of 8, where the oldest gives way.
 *
 * <pre>
 *  an entry:  | hash of the two addresses (26) | tick at which it expires (22) | MTU (16) |
 * </pre>
 *
 * <p>Ordinary packets pay nothing for this: every tunnelled connection depends on one {@link Revision}, which advances
 * when a path shrinks. Anyone can forge a "too big", so that happens at a limited rate. An advance that must wait is made
 * at a later error, of which a real bottleneck sends more.
 */
public final class PathMtus implements Metric.Source {
    public static final LayerState<PathMtus> STATE = LayerState.of(PathMtus::new);

    /** The MTU of a path of which nothing is known. */
    public static final int UNKNOWN = Integer.MAX_VALUE;

    private static final int CAPACITY = 1 << 16;
    private static final int WAYS = 8;
    private static final int MTU_BITS = 16;
    private static final int TAG_SHIFT = 38;
    private static final long TICK_MASK = (1L << TAG_SHIFT - MTU_BITS) - 1;

    /** A tick is about 4.3 s, so that an entry lasts the ten minutes of RFC 1191, 6.3. */
    private static final int TICK_SHIFT = 32;

    private static final int LIFE_TICKS = 139;

    private static final long ADVANCE_INTERVAL_NANOS = 5_000_000_000L;
    private static final long ADVANCE_BURST_NANOS = 8 * ADVANCE_INTERVAL_NANOS;

    private final AtomicLongArray entries = new AtomicLongArray(CAPACITY);
    private final Revision shrinking = Revision.create();

    /** Only the connections on a path that has an entry depend on this, and have the step that advances it. */
    private final Revision expiring = Revision.create();

    private final Ageing ageing = new Ageing();
    private final Step ageingStep = Step.calling(ageing, ageing);
    private final AtomicLong firstExpiry = new AtomicLong(Long.MAX_VALUE);
    private final AtomicLong advancesPaidUntil = new AtomicLong(Long.MIN_VALUE);
    private final AtomicLong learnt = new AtomicLong();
    private volatile boolean advanceIsDue;

    private PathMtus() {}

    /** A connection must call this before it asks for any MTU. False if no path has ever had one. */
    public boolean watch(Decision decision) {
        decision.dependOn(shrinking);
        return learnt.get() != 0;
    }

    /** The MTU of the path to an endpoint, or with none the least that was learnt of any path from {@code local}. */
    public int mtuOf(Decision decision, Address local, @Nullable Address endpoint) {
        long path = endpoint == null ? pathOf(local, 0, 0) : pathOf(local, endpoint.high(), endpoint.low());
        long now = decision.nowNanos();
        long entry = entries.get(placeOf(path, now));
        if (!isFor(entry, path, now)) {
            return UNKNOWN;
        }
        if (decision.makesConnection() && !decision.isDryRun()) {
            decision.dependOn(expiring); // first, so that whoever forgets our expiry then revalidates us
            firstExpiry.accumulateAndGet((now >> TICK_SHIFT) + ticksLeft(entry, now) << TICK_SHIFT, Math::min);
        }
        return (char) entry;
    }

    /** For a connection that has been given a learnt MTU, and must give it up in time. */
    public void age(Decision decision) {
        if (decision.makesConnection()) {
            decision.run(ageingStep);
        }
    }

    public void learn(Address local, long remoteHigh, long remoteLow, int mtu, long now) {
        lower(pathOf(local, 0, 0), mtu, now);
        if (lower(pathOf(local, remoteHigh, remoteLow), mtu, now)) {
            learnt.incrementAndGet();
            advanceIsDue = true;
        }
        if (advanceIsDue && mayAdvance(now)) {
            advanceIsDue = false;
            shrinking.advance();
        }
    }

    @Override
    public List<Metric> metrics() {
        String help = "Times that a tunnel's path got a lower MTU, by a \"too big\" from the underlay";
        return learnt.get() == 0
                ? List.of()
                : List.of(new Metric("path_mtus_learnt", Metric.Kind.COUNTER, help, Map.of(), learnt.get()));
    }

    /** A worker that loses a race leaves it to the next error. */
    private boolean lower(long path, int mtu, long now) {
        int place = placeOf(path, now);
        long old = entries.get(place);
        long expiry = (now >> TICK_SHIFT) + LIFE_TICKS & TICK_MASK;
        return (!isFor(old, path, now) || mtu < (char) old)
                && entries.compareAndSet(place, old, path >>> TAG_SHIFT << TAG_SHIFT | expiry << MTU_BITS | mtu);
    }

    /** Where a path's entry is, or else the one of its set that expires first. */
    private int placeOf(long path, long now) {
        int first = (int) path & CAPACITY - WAYS;
        int oldest = first;
        for (int place = first; place < first + WAYS; place++) {
            long entry = entries.get(place);
            if (isFor(entry, path, now)) {
                return place;
            }
            oldest = ticksLeft(entry, now) < ticksLeft(entries.get(oldest), now) ? place : oldest;
        }
        return oldest;
    }

    private boolean mayAdvance(long now) {
        long old = advancesPaidUntil.get();
        // Nothing is paid for so far ahead, unless a clock was wrong.
        long paid = (old > now && old - now <= 2 * ADVANCE_BURST_NANOS ? old : now) + ADVANCE_INTERVAL_NANOS;
        return paid - now <= ADVANCE_BURST_NANOS && advancesPaidUntil.compareAndSet(old, paid);
    }

    private static boolean isFor(long entry, long path, long now) {
        return (entry ^ path) >>> TAG_SHIFT == 0 && ticksLeft(entry, now) > 0;
    }

    /** Another worker's clock may be a tick ahead. */
    private static long ticksLeft(long entry, long now) {
        long left = (entry >>> MTU_BITS) - (now >> TICK_SHIFT) & TICK_MASK;
        return entry == 0 || left > LIFE_TICKS + 1 ? 0 : left;
    }

    private static long pathOf(Address local, long remoteHigh, long remoteLow) {
        return Hashes.of(Hashes.of(local.high(), local.low(), local.version()) + remoteHigh, remoteLow, 0);
    }

    /** The engine has no timer, so the packets that a learnt MTU limits look out for its end. */
    private final class Ageing implements Observer {
        @Override
        public boolean tryConform(PacketInfo packet) {
            long first = firstExpiry.get();
            if (packet.nowNanos() >= first && firstExpiry.compareAndSet(first, Long.MAX_VALUE)) {
                expiring.advance();
            }
            return true;
        }
    }
}
