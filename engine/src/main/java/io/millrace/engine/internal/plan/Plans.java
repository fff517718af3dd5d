package io.millrace.engine.internal.plan;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.BitSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The plans in use, by id and by shape. Only the first connection of a shape allocates.
 *
 * <pre>
 *  id:  | 0 | times that its place has been reused (12) | place (18) | reply (1) |
 * </pre>
 *
 * A new pair takes the next place, going round, whose plan is retired or has no connection. A flow that still has the old id
 * finds no plan, and is revalidated. Few places are used until most are busy, so that few dead plans stay on the heap. Plans have
 * only final fields, so a plain read sees a whole one.
 */
public final class Plans {
    public static final int MAX_PAIRS = 1 << 18;

    private static final int FIRST_PLACES = 1 << 15;
    private static final int ID_MASK = 2 * MAX_PAIRS - 1;

    /** Busy places passed before more are brought into use. */
    private static final int PROBES = 16;

    /**
     * Places skipped after that, once all are in use, since plans that last lie in long runs. With the probes it makes an odd
     * number of blocks, near the golden section of them all, so the search spreads evenly and misses none.
     */
    private static final int LEAP = PROBES * 10_124;

    /** Places looked at for one new plan, which bounds the time that a refusal takes. */
    private static final int MAX_PROBES = 4096;

    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(Plan[].class);

    private final @Nullable Plan[] byId = new Plan[2 * MAX_PAIRS];
    private final Map<Shape, Plan> byShape = new ConcurrentHashMap<>();
    private final AtomicInteger places = new AtomicInteger(FIRST_PLACES);
    private final AtomicInteger nextPlace = new AtomicInteger();

    /** The plan with this id, unless its policy has changed. */
    public @Nullable Plan current(int id) {
        Plan plan = last(id);
        return plan != null && !plan.isRetired() ? plan : null;
    }

    /** The plan with this id, retired or not. */
    public @Nullable Plan last(int id) {
        Plan plan = byId[id & ID_MASK];
        return plan != null && plan.id == id ? plan : null;
    }

    /** The request's plan for a shape; null if there is no room for another. A plan that is likely to be it spares a search. */
    public @Nullable Plan of(Shape shape, @Nullable Plan likely) {
        Plan known =
                likely != null && likely.shape.equals(shape) && last(likely.id) != null ? likely : byShape.get(shape);
        if (known != null && last(known.id) != null) {
            return known;
        }
        for (int probe = 1; probe <= MAX_PROBES; probe++) {
            int inUse = places.get();
            int place = nextPlace.getAndIncrement() & inUse - 1;
            Plan old = byId[2 * place];
            Plan made = old == null || old.isRetired() || old.users.get() <= 0 ? replace(old, place, shape) : null;
            if (made != null) {
                return made;
            }
            if (probe % PROBES == 0 && inUse == MAX_PAIRS) {
                nextPlace.addAndGet(LEAP);
            } else if (probe % PROBES == 0 && places.compareAndSet(inUse, 2 * inUse)) {
                nextPlace.set(inUse);
            }
        }
        return null;
    }

    /** Counts a connection that takes a request's plan, or with -1 gives it up. */
    public void addUsers(int id, int change) {
        Plan plan = last(id);
        if (plan != null) {
            plan.users.addAndGet(change);
        }
    }

    /** Replaces the plans of some ports, which were removed and have no connections, with empty ones. */
    public void forget(BitSet portIds) {

        for (Plan plan : byShape.values()) {
            if (portIds.get(plan.egress & ~Plan.HAIRPIN) || portIds.get(plan.twin.egress & ~Plan.HAIRPIN)) {
                replace(plan, (plan.id & ID_MASK) / 2, new Shape());
            }
        }
    }

    /** Null if another worker took the place first; its plan if it made one for the shape first. */
    private @Nullable Plan replace(@Nullable Plan old, int place, Shape shape) {
        int id = (old == null ? 2 * place : old.id) + 2 * MAX_PAIRS & Integer.MAX_VALUE;
        Plan plan = new Plan(shape.copy(), id <= ID_MASK ? id + 2 * MAX_PAIRS : id, null); // an id of 0 means no plan
        if (!ELEMENT.compareAndSet(byId, 2 * place, old, plan)) {
            return null;
        }
        ELEMENT.setVolatile(byId, 2 * place + 1, plan.twin);
        if (old != null) {
            byShape.remove(old.shape, old);
            Generation.noteLapse();
        }
        return byShape.merge(plan.shape, plan, (theirs, ours) -> last(theirs.id) != null ? theirs : ours);
    }
}
