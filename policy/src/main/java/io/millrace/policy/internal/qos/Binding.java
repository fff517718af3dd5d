package io.millrace.policy.internal.qos;

import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Action;
import io.millrace.engine.internal.plan.Step;
import java.util.List;

/** A {@link Limit} in force on one port: its state, and the steps that use it. */
abstract class Binding {
    private static final Step UNBOUND = Step.calling((packet, passage) -> 0, null);
    private static final Step UNBOUND_INVERSE = UNBOUND.inverse();

    private final boolean outbound;
    private Step[] onRequests = {};
    private Step[] onReplies = {};

    Binding(Scope scope) {
        outbound = scope.outbound();
    }

    /** An action for each priority, once, before the binding is shared. */
    final void setActions(List<? extends Action> actions) {
        onRequests = actions.stream().map(action -> Step.calling(action, null)).toArray(Step[]::new);
        onReplies = actions.stream().map(action -> Step.calling(null, action)).toArray(Step[]::new);
    }

    /** In a dry run nothing is bound, since binding takes over the state of the policy in force. */
    static void applyUnbound(Judgement judgement, Scope scope) {
        judgement.add(judgement.isOutbound() == scope.outbound() ? UNBOUND : UNBOUND_INVERSE);
    }

    final void applyTo(Judgement judgement, int priority) {
        judgement.add((judgement.isOutbound() == outbound ? onRequests : onReplies)[priority]);
    }
}
