package io.millrace.engine.internal.conntrack;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.plan.Plan;
import org.jspecify.annotations.Nullable;

/** What is to be done about one packet or connection. The slow path decides it, and nothing changes until it is committed. */
@SuppressWarnings("NullAway.Init") // each field is set with the kind that makes it meaningful
public final class Outcome {
    public enum Kind {
        /** The packet gets {@link #result}. */
        STOP,
        /** The layers stopped the packet, which may mean a punt or an answer. */
        REFUSE,
        /** The packet is forwarded as evaluated, and has no connection. */
        ALONE,
        /** The packet follows the flow in {@link #slot}. */
        FOLLOW,
        /** The packet opens a connection, in place of the closed {@link #connection} if there is one, and then follows it. */
        OPEN,

        // The rest are about a connection. Afterwards the packet gets the result if there is one, and is otherwise
        // decided again.

        /** The connection keeps its record, and takes the evaluation's plan. */
        KEEP,
        /** A new record takes the connection's place and history, since keys and operands are fixed in a published one. */
        MOVE,
        /** The connection ends, for {@link #endReason}. */
        END,
        /** Another worker is changing it. */
        RETRY
    }

    public final Evaluation evaluation;
    public Kind kind;
    public Connections table;

    /** The packet's flow, protected; or {@code NONE}. */
    public int slot;

    /** The index, protected, of the connection that is changed or is in the way; or {@code NONE}. */
    public int connection;

    /** A {@link Descriptor} result, or 0. */
    public int result;

    public EndReason endReason;

    /** For a packet that follows a flow: its direction's plan. */
    public Plan plan;

    /** Whether it runs the evaluation's plan and operands instead, since it differs from its connection's first packet. */
    public boolean runsEvaluation;

    /** Whether the flow admits its outer headers from now on. */
    public boolean admits;

    /** For a person: what is out of the ordinary, or why a connection changes. */
    public @Nullable String why;

    public Outcome(Evaluation evaluation) {
        this.evaluation = evaluation;
    }

    public void begin(Connections in, int flowSlot) {
        evaluation.clear();
        if (table != in) { // spares the collector's write barrier
            table = in;
        }
        slot = flowSlot;
        connection = Connections.NONE;
        result = 0;
        runsEvaluation = admits = false;
        why = null;
    }

    public void stop(int finalResult) {
        kind = Kind.STOP;
        result = finalResult;
    }

    public void end(int index, EndReason reason, String because) {
        kind = Kind.END;
        connection = index;
        endReason = reason;
        why = because;
    }

    /** Whether the packet must be decided again once this is committed. */
    public boolean isInterim() {
        return result == 0 && kind.compareTo(Kind.KEEP) >= 0;
    }
}
