package io.millrace.flowtable.internal;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.hash.internal.Memory;
import java.lang.invoke.VarHandle;

/**
 * One thread's operations on single keys. Keys are words in native memory.
 *
 * <p>Insertion follows Purcell and Harris (2005): claim a way, write the record, publish it as pending, rescan, and
 * settle rivals by CAS. The lowest pending slot wins, and a loser finishes the winner's insert for it, so a thread
 * suspended at any step holds up nobody. Of two rivals at least one sees the other, since each publishes before it
 * rescans. Hazards stand in for the paper's version numbers: a protected slot cannot become another key's.
 */
public final class Access {
    /** Single hazards from here up to {@link Hazards#SINGLES} are the caller's, for {@link #find} and its kin. */
    public static final int FIRST_HAZARD = 2;

    private static final int RIVAL = 0;
    private static final int OTHER_RIVAL = 1;

    public final Table table;
    private final int thread;
    private final long area;
    private final int[] hazardSnapshot;
    private final Retired retired;
    private int hazardsInForce;

    /** Touches none of the table's memory, so it may race with the arena's closing. */
    public Access(Table table, int thread) {
        this.table = table;
        this.thread = thread;
        area = table.hazards.areaOf(thread);
        hazardSnapshot = new int[table.hazards.threads() * Hazards.PER_THREAD];
        retired = new Retired(hazardSnapshot.length);
        table.retired.set(thread, retired);
    }

    /** The live slot with this key, protected by {@code hazard}, or {@link Table#NONE}. */
    public int find(long key, int words, int hazard) {
        return find(key, words, table.hash(key, words), hazard);
    }

    /** As the other form, for a caller that has the key's {@link Table#hash}. */
    public int find(long key, int words, long hash, int hazard) {
        int tag = Tags.ofHash(hash);
        int set = Table.homeSet(hash, table.sets);
        for (int probes = 0; probes < table.sets; probes++) {
            for (long ways = Tags.ways(table.tagsOf(set), tag); ways != 0; ways &= ways - 1) {
                int slot = set * Tags.WAYS + Tags.firstWay(ways);
                if (protectLive(slot, hazard) && table.hasKey(slot, key, words)) {
                    return slot;
                }
            }
            if (!table.overflows(set)) {
                break;
            }
            set = table.nextSet(set);
        }
        return NONE;
    }

    /** Keeps a slot from reuse, if it is still in use when the caller next checks. */
    public void protect(int slot, int hazard) {
        coverHazards(Hazards.SINGLES);
        Memory.putIntVolatile(Hazards.entry(area, hazard), slot);
    }

    public boolean protectLive(int slot, int hazard) {
        protect(slot, hazard);
        return table.isLive(slot);
    }

    /**
     * The first half of an insert: takes a free slot and writes the key. The caller writes the value, and then calls
     * {@link #publish}.
     *
     * @return the slot, or {@link Table#NONE} if none is free
     */
    public int claim(long key, int words) {
        return claim(key, words, table.hash(key, words));
    }

    public int claim(long key, int words, long hash) {
        int slot = claimFree(key, words, hash);
        if (slot == NONE) {
            freeWhatOthersLeft();
            slot = claimFree(key, words, hash);
        }
        return slot;
    }

    private void freeWhatOthersLeft() {
        for (int other = 0; other < table.retired.length(); other++) {
            Retired theirs = table.retired.get(other);
            if (other != thread && theirs != null) {
                theirs.handOverHeld(this);
            }
        }
        freeRetired();
    }

    private int claimFree(long key, int words, long hash) {
        int home = Table.homeSet(hash, table.sets);
        int set = home;
        for (int probes = 0; probes < table.sets; probes++, set = table.nextSet(set)) {
            for (long free = Tags.ways(table.tagsOf(set), Tags.FREE); free != 0; free &= free - 1) {
                int slot = set * Tags.WAYS + Tags.firstWay(free);
                if (Tags.change(table.tags, slot, Tags.FREE, Tags.CLAIMED)) {
                    table.addOverflow(home, set, 1);
                    for (int word = 0; word < words; word++) {
                        Memory.putLong(table.keyWord(slot, word), Memory.getLong(key + 8L * word));
                    }
                    return slot;
                }
            }
        }
        return NONE;
    }

    /**
     * The second half of an insert. The slot stays protected by {@code hazard}.
     *
     * @return false if it lost to another insert of the key. The caller then frees the slot and searches again, which
     *     may find nothing: the winner may be gone, or not yet live
     */
    public boolean publish(int slot, long key, int words, int hazard) {
        return publish(slot, key, words, table.hash(key, words), hazard);
    }

    public boolean publish(int slot, long key, int words, long hash, int hazard) {
        coverHazards(Hazards.SINGLES);
        Memory.putIntRelease(Hazards.entry(area, hazard), slot);
        // The CAS orders the record and the hazard before the tag: whoever sees the tag sees the whole entry.
        Tags.change(table.tags, slot, Tags.CLAIMED, Tags.PENDING);
        int candidate = slot;
        for (int scratch = RIVAL; candidate != NONE; scratch ^= OTHER_RIVAL) {
            candidate = settle(candidate, key, words, hash, scratch);
        }
        return Tags.read(table.tags, slot) != Tags.LOST;
    }

    /** Makes a pending slot live or lost. Returns the pending rival that it lost to, if any, protected by {@code hazard}. */
    private int settle(int candidate, long key, int words, long hash, int hazard) {
        int tag = Tags.ofHash(hash);
        int set = Table.homeSet(hash, table.sets);
        for (int probes = 0; probes < table.sets; probes++) {
            long word = table.tagsOf(set);
            for (long ways = Tags.ways(word, tag) | Tags.ways(word, Tags.PENDING); ways != 0; ways &= ways - 1) {
                int rival = set * Tags.WAYS + Tags.firstWay(ways);
                if (rival != candidate && isRival(rival, key, words, hazard) && beats(rival, candidate)) {
                    Tags.change(table.tags, candidate, Tags.PENDING, Tags.LOST);
                    return Tags.read(table.tags, rival) == Tags.PENDING ? rival : NONE;
                }
            }
            if (!table.overflows(set)) {
                break;
            }
            set = table.nextSet(set);
        }
        Tags.change(table.tags, candidate, Tags.PENDING, tag);
        return NONE;
    }

    private boolean isRival(int slot, long key, int words, int hazard) {
        protect(slot, hazard);
        int tag = Tags.read(table.tags, slot);
        return (tag == Tags.PENDING || tag >= Tags.FIRST_LIVE) && table.hasKey(slot, key, words);
    }

    private boolean beats(int rival, int candidate) {
        if (rival > candidate) {
            Tags.change(table.tags, rival, Tags.PENDING, Tags.LOST);
        }
        int tag = Tags.read(table.tags, rival);
        return tag == Tags.PENDING || tag >= Tags.FIRST_LIVE;
    }

    /** Lets go of every slot. Record accesses before the call stay before it. */
    public void release() {
        if (hazardsInForce != 0) {
            hazardsInForce = 0;
            VarHandle.releaseFence(); // orders every store below, where a release store would order only itself
            Memory.putInt(area, 0);
            Hazards.clearSingles(area);
        }
    }

    /** Frees a slot that this thread retired, as soon as nobody holds it. */
    public void freeLater(int slot, int keyWords) {
        if (retired.add(slot, keyWords)) {
            freeRetired();
        }
    }

    public void freeRetired() {
        if (!retired.isEmpty()) {
            retired.freeAllBut(table, hazardSnapshot, table.hazards.snapshot(hazardSnapshot));
        }
    }

    long burstHazards() {
        return Hazards.entry(area, Hazards.SINGLES);
    }

    /** Puts the first {@code count} hazards in force. The fence that follows a hazard's own write covers this one. */
    void coverHazards(int count) {
        if (hazardsInForce < count) {
            hazardsInForce = count;
            Memory.putInt(area, count);
        }
    }
}
