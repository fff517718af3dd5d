package io.millrace.engine.internal.plan;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The plans in use, by id and by shape. Only the first connection of a shape, in a generation, allocates.
 *
 * <p>Both tables are caches. Ids count upward, and a new plan overwrites the one made 65,536 pairs before it, whose
 * flows then find no plan and are judged again. So nothing counts references, and nothing fills up. Plans have only
 * final fields, so a plain read sees a whole one.
 */
public final class Plans {
    private static final int ID_BITS = 17;
    private static final int ID_MASK = (1 << ID_BITS) - 1;
    private static final int PROBES = 4;
    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(Plan[].class);

    private final Plan[] byId = new Plan[1 << ID_BITS];
    private final Plan[] byShape = new Plan[1 << ID_BITS];
    private final AtomicInteger lastId = new AtomicInteger();

    public Plans() {
        Arrays.fill(byId, Plan.NONE);
        Arrays.fill(byShape, Plan.NONE);
    }

    /** The plan with this id, unless its policy has changed. */
    public @Nullable Plan current(int id) {
        Plan plan = byId[id & ID_MASK];
        return plan.id == id && !plan.isRetired() ? plan : null;
    }

    /** The plan with this id, retired or not. */
    public @Nullable Plan last(int id) {
        Plan plan = byId[id & ID_MASK];
        return plan.id == id ? plan : null;
    }

    /** The request's plan for a draft. */
    public Plan of(Draft draft) {
        int home = draft.hash() >>> (Integer.SIZE - ID_BITS);
        int vacant = home;
        for (int probe = 0; probe < PROBES; probe++) {
            Plan plan = byShape[home ^ probe];
            if (plan.isMadeFrom(draft) && last(plan.id) != null) {
                return plan;
            }
            vacant = current(plan.id) == null ? home ^ probe : vacant;
        }
        Plan plan = new Plan(draft, nextId(), null);
        ELEMENT.setVolatile(byId, plan.id & ID_MASK, plan);
        ELEMENT.setVolatile(byId, plan.twin.id & ID_MASK, plan.twin);
        ELEMENT.setVolatile(byShape, vacant, plan);
        return plan;
    }

    /** Drops the plans that lead to or from some ports, which have no connections. */
    public void forget(IntPredicate portIds) {
        for (Plan[] table : List.of(byId, byShape)) {
            for (int i = 0; i < table.length; i++) {
                Plan plan = table[i];
                if (plan != Plan.NONE
                        && (portIds.test(plan.egress & ~Plan.TURNED)
                                || portIds.test(plan.twin.egress & ~Plan.TURNED))) {
                    ELEMENT.compareAndSet(table, i, plan, Plan.NONE);
                }
            }
        }
    }

    /** Even and positive, since 0 is a flow with no plan. */
    private int nextId() {
        int id = lastId.addAndGet(2) & Integer.MAX_VALUE;
        return id != 0 ? id : nextId();
    }
}
