package io.millrace.engine.internal.plan;

import io.millrace.engine.Action;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Packet;
import org.jspecify.annotations.Nullable;

/** Keeps the packets that a shaper has delayed, for one worker, and gives them back as that worker polls. */
public interface Holder {
    /** The most that {@link Context#saveContinuation} writes. */
    int MAX_CONTINUATION_BYTES = 168;

    /** Kinds are told apart by identity. */
    interface Kind<H extends Holder> {
        H create(int worker);
    }

    /** An action that may keep the packet. */
    interface HoldingAction extends Action {
        /** Returns 0 to go on, or a descriptor's result, which may be that it is held. */
        int offer(Packet packet, Call call, Context context);

        @Override
        default @Nullable DropReason run(Call call) {
            throw new UnsupportedOperationException("only the engine can call an action that holds packets");
        }
    }

    /** What such an action needs to keep a packet. Valid during its call. */
    interface Context {
        /** This worker's holder of a kind, made at its first use. */
        <H extends Holder> H holder(Kind<H> kind);

        /** With the continuation, what {@link Resumer} needs to take the packet on from the next step. */
        Plan plan();

        /** A multiple of 8. */
        int continuationBytes();

        void saveContinuation(long to);
    }

    interface Resumer {
        /** Takes a packet, with headroom and not yet parsed, through the rest of its plan. That may hold it again. */
        void resume(Packet packet, Plan plan, long continuation);
    }

    /** Hands over at most {@code limit} packets that are due, and returns how many. */
    int release(long now, int limit, Resumer resumer);

    /** {@link Long#MAX_VALUE} if it is empty. */
    long nextDeadline();

    int size();

    /** Forgets every packet. It must touch none of the engine's memory, which may be gone. */
    void clear();
}
