package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.TimeTree.NEVER;

import io.millrace.hash.internal.Arena;

/**
 * The connections that may give way to a new one: those that have closed, and those that are unconfirmed. Each has the time
 * from which it has been idle, or an earlier one.
 *
 * <p>Both kinds share one {@link TimeTree}, so that a connection's whole life touches one leaf. A leaf is a quarter of the time,
 * moved below zero if the connection is closed and above it if not. A search for the closed therefore skips the rest.
 */
public final class Evictable {
    public static final int NONE = TimeTree.NONE;

    // The highest rank of a closed connection, and of any.
    public static final long CLOSED = -1;
    public static final long ANY = TimeTree.ANY;

    private static final long OFFSET = 1L << 62;

    private final TimeTree tree;

    Evictable(Arena arena, int capacity) {
        tree = new TimeTree(arena, capacity);
    }

    /** Before the connection is live. */
    public void addUnconfirmed(int index, long time) {
        tree.set(index, unconfirmedAt(time));
    }

    public boolean isUnconfirmed(int index) {
        return isUnconfirmed(tree.get(index));
    }

    /** Of the threads that race to take a connection out of the unconfirmed, here or in {@link #addClosed}, one gets true. */
    public boolean removeUnconfirmed(int index) {
        for (long leaf = tree.get(index); isUnconfirmed(leaf); leaf = tree.get(index)) {
            if (tree.change(index, leaf, NEVER)) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether it was unconfirmed. One that was closed already keeps its time. */
    public boolean addClosed(int index, long time) {
        if (tree.get(index) <= CLOSED) {
            return false;
        }
        boolean wasUnconfirmed = removeUnconfirmed(index);
        tree.set(index, closedAt(time));
        return wasUnconfirmed;
    }

    /** Forgets a connection of either kind, or of neither, and returns whether it was unconfirmed. */
    public boolean remove(int index) {
        boolean wasUnconfirmed = removeUnconfirmed(index);
        tree.clear(index);
        return wasUnconfirmed;
    }

    /** Orders connections by how soon they should give way: the closed first, and then the longest idle. */
    public long rank(int index) {
        return tree.get(index);
    }

    /** For reading ahead. */
    public long addressOf(int index) {
        return tree.addressOf(index);
    }

    /** Corrects the time of a connection that is unconfirmed. False if it was right, or the connection is not. */
    public boolean noteSeen(int index, long lastSeen) {
        long leaf = tree.get(index);
        return isUnconfirmed(leaf)
                && leaf != unconfirmedAt(lastSeen)
                && tree.change(index, leaf, unconfirmedAt(lastSeen));
    }

    public boolean mayHaveClosed() {
        return tree.earliest() < 0;
    }

    /** The first connection at or after an index whose rank is at most this, or {@link #NONE}. */
    public int next(int from, long rank) {
        return tree.next(from, rank);
    }

    /** The highest rank of a connection that is closed, or has been idle since this time. */
    public static long idleSince(long time) {
        return unconfirmedAt(time);
    }

    /** As {@link #next}, for those that closed in the first half of the time since the oldest did. */
    public int nextLongClosed(int from, long now) {
        return tree.next(from, Math.min(tree.earliest(), CLOSED) / 2 + closedAt(now) / 2 + 1);
    }

    private static boolean isUnconfirmed(long leaf) {
        return leaf >= 0 && leaf != NEVER;
    }

    private static long closedAt(long time) {
        return (time >> 2) - OFFSET;
    }

    private static long unconfirmedAt(long time) {
        return (time >> 2) + OFFSET;
    }
}
