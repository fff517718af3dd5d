package io.millrace.bench;

import java.lang.reflect.Field;

/**
 * Lookups whose L1 thrashes. Such an L1 rests, and counts the bursts until it is consulted again. The product has no switch for it,
 * so to run without it this keeps setting that count back, by reflection. With it, this writes the count unchanged, at equal cost.
 */
final class RestingL1 implements Workload {
    /** Fewer than the L1 rests for. */
    private static final int BURSTS_PER_WRITE = 32;

    private final Lookups lookups;
    private final boolean consulted;
    private final Object hints;
    private final Field restedBursts;
    private int bursts;

    RestingL1(Lookups lookups, boolean consulted) {
        this.lookups = lookups;
        this.consulted = consulted;
        hints = read(read(lookups.handle, "burst"), "hints");
        restedBursts = field(hints, "bursts");
    }

    @Override
    public void burst() {
        if (bursts++ % BURSTS_PER_WRITE == 0) {
            try {
                restedBursts.setInt(hints, consulted ? restedBursts.getInt(hints) : 0);
            } catch (IllegalAccessException e) {
                throw new LinkageError("cannot set the L1's count", e);
            }
        }
        lookups.burst();
    }

    @Override
    public void verify() {
        Workload.require(read(hints, "resting").equals(true), "the L1 does not thrash; give it more flows");
    }

    private static Object read(Object owner, String name) {
        try {
            return field(owner, name).get(owner);
        } catch (IllegalAccessException e) {
            throw new LinkageError("cannot read the flow table's " + name, e);
        }
    }

    private static Field field(Object owner, String name) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw new LinkageError("the flow table's L1 has changed, and this class must follow it", e);
        }
    }
}
