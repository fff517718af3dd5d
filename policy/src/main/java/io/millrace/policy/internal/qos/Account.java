package io.millrace.policy.internal.qos;

import io.millrace.hash.internal.Scratch;
import io.millrace.qos.internal.Marker;
import java.lang.ref.Reference;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The buckets of one layer at one set of rates: a common one, and any that the {@link BucketTable} has under its id. A
 * state means something only at its own rates, so new rates get a new account, whose buckets each take over their tokens.
 */
final class Account {
    /** A bucket that is idle through more changes of rate than this starts full. */
    private static final int MAX_EARLIER = 4;

    record Terms(long id, Marker marker) {}

    final long id;
    final Marker marker;
    /** The address of the common bucket's state. */
    final long common;
    /** The accounts that this one follows, latest first. */
    final List<Terms> earlier;

    private final Scratch memory = new Scratch(Marker.STATE_BYTES);

    private Account(long id, Marker marker, List<Terms> earlier) {
        this.id = id;
        this.marker = marker;
        this.earlier = earlier;
        common = memory.address;
    }

    static Account of(Qos qos, Marker marker, @Nullable Account previous) {
        if (previous == null) {
            return new Account(qos.nextAccountId(), marker, List.of());
        }
        if (previous.marker.equals(marker)) {
            return previous;
        }
        Stream<Terms> earlier =
                Stream.concat(Stream.of(new Terms(previous.id, previous.marker)), previous.earlier.stream());
        Account next = new Account(
                qos.nextAccountId(), marker, earlier.limit(MAX_EARLIER).toList());
        marker.inherit(next.common, previous.marker, previous.common);
        Reference.reachabilityFence(previous);
        return next;
    }
}
