package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Decision;
import io.millrace.engine.Operands;
import io.millrace.engine.Step;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.TwoWay;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link Limit} in force on one port: its state, and the steps that use it. */
abstract class Binding {
    /** For a dry run, in which nothing is bound, since binding takes over the state of the policy in force. */
    private record Unbound(boolean takesKey) implements Action {
        @Override
        public @Nullable DropReason run(Call call) {
            return null;
        }
    }

    private static final TwoWay UNBOUND = stepOf(new Unbound(false));
    private static final TwoWay UNBOUND_WITH_KEY = stepOf(new Unbound(true));

    private TwoWay[] steps = {};

    /** An action for each priority, once, before the binding is shared. */
    final void setActions(List<? extends Action> actions) {
        steps = actions.stream().map(Binding::stepOf).toArray(TwoWay[]::new);
    }

    /** Adds a limit's step for this priority. The key counts only if its scope is keyed. */
    static void apply(Limit limit, Decision decision, int priority, long key) {
        Scope scope = limit.scope();
        Binding binding = decision.isDryRun()
                ? null
                : Qos.of(decision).bindingsOf(decision.port()).of(limit, decision);
        if (binding == null && !decision.isDryRun()) {
            decision.drop(DropReason.TOO_MANY_PROGRAMS);
            return;
        }
        TwoWay step = binding != null ? binding.steps[priority] : scope.keyed() ? UNBOUND_WITH_KEY : UNBOUND;
        Operands operands = scope.keyed() ? decision.operands().putLong(key) : decision.operands();
        operands.run(step.from(decision.isOutbound() == scope.outbound()));
    }

    private static TwoWay stepOf(Action action) {
        return TwoWay.of(Step.calling(action, null));
    }
}
