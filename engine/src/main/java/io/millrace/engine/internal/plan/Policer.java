package io.millrace.engine.internal.plan;

/** An action that mostly needs only a packet's size, and so can be part of a fused program. */
public interface Policer extends Action {
    /** Charges a packet that may go on untouched. For any other it charges nothing, and {@link #run} decides. */
    boolean tryConform(int ipBytes, long now);
}
