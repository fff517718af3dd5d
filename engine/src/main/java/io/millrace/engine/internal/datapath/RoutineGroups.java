package io.millrace.engine.internal.datapath;

import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Compilation;
import io.millrace.vm.internal.Routine;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sorts the packets of a run by their {@link Routine}, so that each is called once, whatever its packets' ports. Editing one packet has
 * no effect on another, so their order does not matter. Sets of packets have a bit for each.
 */
final class RoutineGroups {
    private static final int GROUPS = 255;

    /** The group of the packets that are left to be edited in the burst's order. */
    static final int IN_ORDER = GROUPS;

    private final Recipes recipes;
    private final Hits hits;
    private final @Nullable Compilation[] compilations = new Compilation[GROUPS];

    /** It clears the recipes when a group ceases to be what they say. */
    RoutineGroups(Recipes recipes, Hits hits) {
        this.recipes = recipes;
        this.hits = hits;
    }

    /** {@link #IN_ORDER} if the code is not ready, or its group is another's for a packet that has been admitted to the run. */
    int of(@Nullable Compilation compilation, long admitted) {
        if (compilation == null || compilation.routine() == null) {
            return IN_ORDER;
        }
        int group = Math.floorMod(compilation.serial, GROUPS);
        if (compilations[group] != compilation && hits.inGroup(admitted, group) == 0) {
            compilations[group] = compilation;
            recipes.clear();
        }
        return compilations[group] == compilation ? group : IN_ORDER;
    }

    /** Returns the packets that are left to be edited in order. */
    long edit(long run, Batch batch) {
        long inOrder = 0;
        for (long rest = run; rest != 0; ) {
            int group = hits.group(Long.numberOfTrailingZeros(rest));
            long packets = hits.inGroup(run, group);
            rest &= ~packets;
            Routine routine = group == IN_ORDER
                    ? null
                    : Objects.requireNonNull(compilations[group]).routine();
            if (routine != null) {
                routine.run(packets, batch);
            } else {
                inOrder |= packets;
                if (group != IN_ORDER) { // it has been evicted
                    recipes.clear();
                }
            }
        }
        return inOrder;
    }
}
