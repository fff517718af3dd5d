package io.millrace.engine.internal.match;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a match asks that is no range of a header's field. An index cannot search by these, so they are tested once the
 * ranges fit.
 *
 * @param senders the names of ports; empty for any
 * @param alternatives of which a packet must fit one, unless there are none. A match that has them asks nothing else
 */
record Conditions(
        @Nullable Members src,
        @Nullable Members dst,
        Set<String> senders,
        @Nullable Criteria excluded,
        List<Criteria> alternatives) {
    static final Conditions NONE = new Conditions(null, null, Set.of(), null, List.of());

    @Nullable
    Members members(Field field) {
        return field == Field.SRC ? src : field == Field.DST ? dst : null;
    }

    Conditions with(Field field, @Nullable Members members) {
        return new Conditions(
                field == Field.SRC ? members : src,
                field == Field.DST ? members : dst,
                senders,
                excluded,
                alternatives);
    }

    Conditions from(Set<String> ports) {
        return new Conditions(src, dst, ports, excluded, alternatives);
    }

    Conditions excluding(@Nullable Criteria packets) {
        return new Conditions(src, dst, senders, packets, alternatives);
    }

    /** Whether every packet that meets the others surely meets these. Neither has alternatives. */
    boolean followFrom(Conditions others) {
        return (src == null || src.equals(others.src))
                && (dst == null || dst.equals(others.dst))
                && (senders.isEmpty() || (!others.senders.isEmpty() && senders.containsAll(others.senders)))
                && (excluded == null || excluded.equals(others.excluded));
    }
}
