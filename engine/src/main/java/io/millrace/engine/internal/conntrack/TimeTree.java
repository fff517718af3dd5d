package io.millrace.engine.internal.conntrack;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.ArrayList;
import java.util.List;

/**
 * A time for each connection, under a tree in which every node is no later than its children. It finds what is due
 * without scanning what is not. A timer wheel would belong to one thread; this belongs to none, so any worker can
 * expire any connection, and a paused one can only make some late.
 *
 * <p>Making a time earlier lowers its ancestors at once. Making it later leaves them early, until a search passes by
 * and raises them. A raiser writes and then rereads the children; a lowerer writes the child and then reads the node.
 * So one of them restores the order. Tested by TimeTreeTest.
 */
public final class TimeTree {
    public static final long NEVER = Long.MAX_VALUE;
    /** As a limit: every time that is set. */
    public static final long ANY = NEVER - 1;

    public static final int NONE = -1;

    /** Two cache lines of children. */
    private static final int FAN_OUT = 16;

    /** Level 0 holds the leaves, and the last level the root alone. Stored times are XORed with NEVER, so 0 is unset. */
    private final long[] levels;

    private final int leaves;
    private final int rootLevel;

    public TimeTree(Arena arena, int leaves) {
        this.leaves = leaves;
        List<Long> addresses = new ArrayList<>();
        for (int nodes = leaves; addresses.isEmpty() || nodes > 1; nodes = (nodes + FAN_OUT - 1) / FAN_OUT) {
            addresses.add(arena.reserveZeroed(((long) nodes + FAN_OUT) * Long.BYTES));
        }
        addresses.add(arena.reserveZeroed(Long.BYTES));
        levels = addresses.stream().mapToLong(Long::longValue).toArray();
        rootLevel = levels.length - 1;
    }

    /** No time is earlier than this. */
    public long earliest() {
        return get(rootLevel, 0);
    }

    public long get(int leaf) {
        return get(0, leaf);
    }

    /** For reading ahead. */
    long addressOf(int leaf) {
        return address(0, leaf);
    }

    public void set(int leaf, long time) {
        Memory.putLongVolatile(address(0, leaf), time ^ NEVER);
        lowerAncestors(0, leaf, time);
    }

    public void clear(int leaf) {
        Memory.putLongRelease(address(0, leaf), 0);
    }

    /** Changes a time unless another thread has changed it first. A time that is unset stays so. */
    public boolean change(int leaf, long from, long to) {
        boolean changed = from != NEVER && Memory.casLong(address(0, leaf), from ^ NEVER, to ^ NEVER);
        if (changed && to < from) {
            lowerAncestors(0, leaf, to);
        }
        return changed;
    }

    /** The first leaf at or after {@code from} whose time is at most {@code limit}, or {@link #NONE}. */
    public int next(int from, long limit) {
        if (from >= leaves || earliest() > limit) {
            return NONE;
        }
        int level = from == 0 ? rootLevel - 1 : 0;
        int node = from;
        while (true) {
            if (get(level, node) <= limit) {
                if (level == 0) {
                    return node;
                }
                level--;
                node *= FAN_OUT;
                continue;
            }
            node++;
            while (node % FAN_OUT == 0) {
                level++;
                node /= FAN_OUT;
                raise(level, node - 1, limit);
                if (level == rootLevel) {
                    return NONE;
                }
            }
        }
    }

    private void raise(int level, int node, long limit) {
        long old = get(level, node);
        if (old > limit) {
            return;
        }
        long raised = earliestChild(level, node);
        if (raised > old && Memory.casLong(address(level, node), old ^ NEVER, raised ^ NEVER)) {
            long meanwhile = earliestChild(level, node);
            lowerAncestors(level - 1, node * FAN_OUT, meanwhile);
        }
    }

    private long earliestChild(int level, int node) {
        long earliest = NEVER;
        for (int child = 0; child < FAN_OUT; child++) {
            earliest = Math.min(earliest, get(level - 1, node * FAN_OUT + child));
        }
        return earliest;
    }

    private void lowerAncestors(int childLevel, int child, long time) {
        int node = child / FAN_OUT;
        for (int level = childLevel + 1; level <= rootLevel; level++, node /= FAN_OUT) {
            long old;
            do {
                old = get(level, node);
                if (old <= time) {
                    return;
                }
            } while (!Memory.casLong(address(level, node), old ^ NEVER, time ^ NEVER));
        }
    }

    private long get(int level, int node) {
        return Memory.getLongVolatile(address(level, node)) ^ NEVER;
    }

    private long address(int level, int node) {
        return levels[level] + (long) node * Long.BYTES;
    }
}
