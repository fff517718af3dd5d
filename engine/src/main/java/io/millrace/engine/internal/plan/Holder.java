package io.millrace.engine.internal.plan;

import io.millrace.parser.internal.Packet;

/** Keeps packets that an {@link Action} has held, for one worker, and gives them back as that worker polls. */
public interface Holder {
    /** Kinds are told apart by identity. */
    interface Kind<H extends Holder> {
        H create(int worker);
    }

    interface Resumer {
        /** Takes a packet, with headroom and not yet parsed, through the rest of its plan. That may hold it again. */
        void resume(Packet packet, Plan plan, long context);
    }

    /** Hands over at most {@code limit} packets that are due, and returns how many. */
    int release(long now, int limit, Resumer resumer);

    /** {@link Long#MAX_VALUE} if it is empty. */
    long nextDeadline();

    int size();

    /** Forgets every packet. It must touch none of the engine's memory, which may be gone. */
    void clear();
}
