package io.millrace.engine.internal.nat;

import io.millrace.engine.NatPool;
import io.millrace.parser.internal.Tuple;

/** Why a lease was refused, so that {@link Mappings#relieves} can say which other lease stands in its way. Reused. */
@SuppressWarnings("NullAway.Init") // set before it is shown
public final class Shortage {
    NatPool pool;
    int owner;
    Tuple inside;

    /** Whether the host is at its limit, and so only one of its own ports will help. */
    boolean ofHost;

    public Shortage set(int refusal, int ownerId, Tuple packet, NatPool wanted) {
        ofHost = refusal == Mappings.OVER_SOURCE_LIMIT;
        owner = ownerId;
        inside = packet;
        pool = wanted;
        return this;
    }
}
