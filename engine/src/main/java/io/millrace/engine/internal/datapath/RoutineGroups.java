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
    private static final int GROUPS = 256;

    /** The group of the packets that are left to be edited in the burst's order. */
    static final int IN_ORDER = GROUPS;

    private final Recipes recipes;
    private final @Nullable Compilation[] compilations = new Compilation[GROUPS];
    private final long[] members = new long[GROUPS + 1];

    /** It clears the recipes when a group ceases to be what they say. */
    RoutineGroups(Recipes recipes) {
        this.recipes = recipes;
    }

    /** {@link #IN_ORDER} if the code is not ready, or its group is another's for this run. */
    int of(@Nullable Compilation compilation) {
        if (compilation == null || compilation.routine() == null) {
            return IN_ORDER;
        }
        int group = compilation.serial & GROUPS - 1;
        if (compilations[group] != compilation && members[group] == 0) {
            compilations[group] = compilation;
            recipes.clear();
        }
        return compilations[group] == compilation ? group : IN_ORDER;
    }

    void add(int group, long packets) {
        members[group] |= packets;
    }

    long inOrder() {
        return members[IN_ORDER];
    }

    /** Edits the packets that are in the run, and empties every group. Returns those that are left to be edited in order. */
    long edit(long added, long run, Batch batch) {
        long inOrder = members[IN_ORDER];
        members[IN_ORDER] = 0;
        for (long rest = added & ~inOrder; rest != 0; ) {
            int group = Hit.groupIn(Hit.groupAndMarks(batch.descriptor(Long.numberOfTrailingZeros(rest))));
            long packets = members[group];
            members[group] = 0;
            rest &= ~packets;
            Routine routine = Objects.requireNonNull(compilations[group]).routine();
            if (routine == null) { // it has been evicted
                inOrder |= packets;
                recipes.clear();
            } else {
                routine.run(packets & run, batch);
            }
        }
        return inOrder & run;
    }
}
