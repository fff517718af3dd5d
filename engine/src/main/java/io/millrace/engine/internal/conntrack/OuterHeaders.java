package io.millrace.engine.internal.conntrack;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickOuterHeaders;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import java.lang.invoke.VarHandle;

/**
 * One worker's access to the outer headers that each flow has admitted: the MACs, and the addresses and ports of its tunnels. Keys
 * leave them out (see {@link Keys}), since a reply's cannot be foreseen. A flow keeps one set in its record's spill, and three more
 * in a block if it ever needs them. For a flow with a two-word key the {@link MacPairs MAC pair} in its record stands in for the first
 * set, while there are pairs to be had. Its spill is then never touched, and takes no memory.
 *
 * <pre>
 *  | plan id (32) | words (8) | version (24) | the headers' words ...
 * </pre>
 *
 * A set counts only under the plan that admitted it. It is replaced under a sequence lock that nobody waits for: a reader that
 * meets a write has a miss, and a second writer leaves it be.
 */
public final class OuterHeaders {
    /** The most that a set takes outside a tunnel: its first word, and the MACs. */
    static final int UNTUNNELLED_WORDS = 3;

    private static final int WAYS = 4;
    private static final int ENTRY_BYTES = (1 + Keys.MAX_OUTER_WORDS) * Long.BYTES;
    static final int BLOCK_BYTES = (WAYS - 1) * ENTRY_BYTES + Long.BYTES;

    private static final long VERSION = 0xffffff;
    private static final long WRITING = 1;

    /** So that a flow whose pair finds no room does not search at every packet. */
    private static final int PACKETS_BETWEEN_PAIRINGS = 8;

    /** In place of a plan's id: the headers are kept for revalidation, and no packet matches them. */
    static final int UNADMITTED = -1;

    private final ConnectionTable connections;
    private final Table flows;
    private final boolean withMacs;
    private final Scratch scratch = new Scratch(Keys.MAX_OUTER_WORDS * Long.BYTES);
    private final long loaded = scratch.address;
    private int words;
    private int turn;

    public OuterHeaders(ConnectionTable connections, boolean withMacs) {
        this.connections = connections;
        this.withMacs = withMacs;
        flows = connections.flows;
    }

    /** Empties a new flow's first set, if it is to have one. */
    void init(int slot) {
        long record = flows.record(slot);
        if (FlowRecord.keyWords(record) > FlowRecord.HEAD_WORDS || (withMacs && connections.macPairs.isNearlyFull())) {
            FlowRecord.setHasFirstSet(record);
            putLong(word(slot, 0, 0), 0);
        }
    }

    /** What a match will read first: the flow's own record if it has a MAC pair or nothing to match. */
    public long firstRead(int slot) {
        boolean paired = FlowRecord.macPairIn(FlowRecord.planWord(flows.record(slot))) != MacPairs.NONE;
        return paired ? flows.record(slot) : firstSet(slot);
    }

    /** The address of a flow's first set of outer headers, or of its record if it has none. */
    public long firstSet(int slot) {
        return hasFirstSet(slot) ? word(slot, 0, 0) : flows.record(slot);
    }

    private void load(Tuple[] groups, int depth) {
        words = Keys.writeOuterHeaders(groups, depth, withMacs, loaded);
    }

    /** Whether a frame in a {@link QuickParser#plainTunnel plain tunnel} matches its flow's first set. */
    public boolean matchesFirst(int slot, int planId, long frame, int shape) {
        long entry = flows.spill(slot, QuickParser.PLAIN_TUNNEL_KEY_WORDS - FlowRecord.HEAD_WORDS);
        long header = Memory.getLongAcquire(entry);
        return QuickOuterHeaders.differ(frame, shape, withMacs, entry + Long.BYTES) == 0
                && isUnchanged(entry, header, planId, withMacs ? 6 : 2);
    }

    /** For a frame that {@link QuickParser} took. A flow that has lost its MAC pair to a revalidation gets it again here. */
    public boolean matches(int slot, int planId, long frame, long summary) {
        words = QuickOuterHeaders.write(frame, summary, withMacs, loaded);
        long record = flows.record(slot);
        long planWord = FlowRecord.planWord(record);
        boolean pairs = !FrameShape.isTunnelled(Summary.shape(summary)) && FlowRecord.fastPlanIdIn(planWord) == planId;
        if (pairs && connections.macPairs.isOfWords(FlowRecord.macPairIn(planWord), loaded)) {
            return true;
        }
        if (!matchesLoaded(slot, planId)) {
            return false;
        }
        if (pairs
                && FlowRecord.macPairIn(planWord) == MacPairs.NONE
                && Counts.recentPackets(record) % PACKETS_BETWEEN_PAIRINGS == 0) {
            int pair = loadedPair();
            // We set the pair and then look again; forget withdraws the headers and then the pair. One sees the other.
            if (pair != MacPairs.NONE
                    && FlowRecord.setMacPair(record, planWord, pair)
                    && !matchesLoaded(slot, planId)) {
                FlowRecord.forgetMacPair(record);
            }
        }
        return true;
    }

    public boolean matches(int slot, int planId, Packet packet) {
        load(packet.groups, packet.depth);
        long planWord = FlowRecord.planWord(flows.record(slot));
        boolean paired = withMacs
                && packet.depth == 1
                && FlowRecord.planIdIn(planWord) == planId
                && connections.macPairs.isOfWords(FlowRecord.macPairIn(planWord), loaded);
        return paired || matchesLoaded(slot, planId);
    }

    private int loadedPair() {
        return connections.macPairs.idOf(loaded);
    }

    private boolean matchesLoaded(int slot, int planId) {
        if (words == 0 || (hasFirstSet(slot) && matches(slot, 0, planId))) {
            return true;
        }
        for (int way = block(slot) == BlockPool.NONE ? WAYS : 1; way < WAYS; way++) {
            if (matches(slot, way, planId)) {
                return true;
            }
        }
        return false;
    }

    /** Returns the MAC pair that the flow is to have, or none. A caller that sets its plan sets that with it. */
    int admit(int slot, int planId, Tuple[] groups, int depth) {
        load(groups, depth);
        int pair = withMacs && depth == 1 && planId != UNADMITTED ? loadedPair() : MacPairs.NONE;
        if (words != 0 && hasFirstSet(slot)) {
            admitLoaded(
                    slot, planId, isAdmitted(slot, 0, planId) && ensureBlock(slot) ? chooseWay(slot, planId, 0) : 0);
        } else if (words != 0 && planId != UNADMITTED) {
            return admitPair(slot, planId, pair);
        }
        return pair;
    }

    /** For a flow with no first set. Until it has forwarded a packet its pair gives way, since a reply's is only a guess. */
    private int admitPair(int slot, int planId, int pair) {
        long record = flows.record(slot);
        long planWord = FlowRecord.planWord(record);
        int held = FlowRecord.planIdIn(planWord) == planId ? FlowRecord.macPairIn(planWord) : MacPairs.NONE;
        boolean isBusy = held != MacPairs.NONE
                && held != pair
                && Counts.hasPackets(connections.records.at(FlowRecord.connection(record)), record);
        if ((isBusy || pair == MacPairs.NONE) && ensureBlock(slot)) {
            admitLoaded(slot, planId, chooseWay(slot, planId, 1));
            return held;
        }
        if (FlowRecord.planIdIn(planWord) == planId) {
            FlowRecord.setMacPair(record, planWord, pair);
        }
        return pair;
    }

    private void admitLoaded(int slot, int planId, int way) {
        long entry = word(slot, way, 0);
        long header = Memory.getLongAcquire(entry);
        if ((header & WRITING) != 0) {
            return;
        }
        long admitted = describe(planId, words) | header + 2 & VERSION;
        if ((int) header >>> 24 == words && hasLoadedWords(slot, way, entry)) {
            Memory.casLong(entry, header, admitted); // no lock, since other workers must read it to revalidate it too
        } else if (Memory.casLong(entry, header, header | WRITING)) {
            // No word may be seen before the lock is. A CAS alone does not order later plain stores on ARM.
            VarHandle.storeStoreFence();
            for (int i = 0; i < words; i++) {
                putLong(word(slot, way, 1 + i), getLong(loaded + 8L * i));
            }
            Memory.putLongRelease(entry, admitted);
        }
    }

    /** Makes no packet match what a flow has admitted so far. */
    void forget(int slot) {
        for (int way = hasFirstSet(slot) ? 0 : 1; way < (block(slot) == BlockPool.NONE ? 1 : WAYS); way++) {
            setPlan(slot, way, UNADMITTED);
        }
        FlowRecord.forgetMacPair(flows.record(slot));
    }

    /** Admits a flow's first set again, if it still is the one that {@link #restore} last read. Returns its pair, if that was the flow's. */
    int readmit(int slot, int planId, int pair) {
        if (!hasFirstSet(slot)) {
            return pair;
        }
        long entry = word(slot, 0, 0);
        long header = words == 0 ? WRITING : Memory.getLongAcquire(entry);
        boolean readmitted = (header & WRITING) == 0
                && (int) header >>> 24 == words
                && hasLoadedWords(slot, 0, entry)
                && Memory.casLong(entry, header, describe(planId, words) | header + 2 & VERSION);
        return readmitted && connections.macPairs.isOfWords(pair, loaded) ? pair : MacPairs.NONE;
    }

    /** Fills in the outer groups of a stack read from this flow's key, and loads those headers. False if they are changing. */
    public boolean restore(int slot, TupleStack stack) {
        if (!hasFirstSet(slot) || (!withMacs && stack.depth == 1)) {
            words = 0;
            return true;
        }
        long entry = word(slot, 0, 0);
        long header = Memory.getLongAcquire(entry);
        words = (int) header >>> 24;
        for (int i = 0; i < words; i++) {
            putLong(loaded + 8L * i, getLong(word(slot, 0, 1 + i)));
        }
        if (words == 0 || !isUnchanged(entry, header, (int) (header >>> 32), words)) {
            return false;
        }
        Keys.readOuterHeaders(loaded, stack.groups, stack.depth);
        return true;
    }

    private boolean hasFirstSet(int slot) {
        return FlowRecord.hasFirstSet(flows.record(slot));
    }

    private void setPlan(int slot, int way, int planId) {
        long header = Memory.getLongAcquire(word(slot, way, 0));
        if ((header & WRITING) == 0) {
            Memory.casLong(word(slot, way, 0), header, describe(planId, (int) header >>> 24) | header + 2 & VERSION);
        }
    }

    private boolean matches(int slot, int way, int planId) {
        long entry = word(slot, way, 0);
        long header = Memory.getLongAcquire(entry);
        return hasLoadedWords(slot, way, entry) && isUnchanged(entry, header, planId, words);
    }

    private boolean hasLoadedWords(int slot, int way, long entry) {
        long rest = entry + Long.BYTES;
        int inLine =
                way == 0 ? Math.min(words, (int) -rest >>> 3 & 7) : words; // the spill's lines need not be adjacent
        return Memory.equalWords(rest, loaded, inLine) && (inLine == words || hasLoadedWordsFrom(slot, inLine));
    }

    private boolean hasLoadedWordsFrom(int slot, int first) {
        for (int i = first; i < words; i++) {
            if (getLong(word(slot, 0, 1 + i)) != getLong(loaded + 8L * i)) {
                return false;
            }
        }
        return true;
    }

    private static boolean isUnchanged(long entry, long header, int planId, int words) {
        VarHandle.acquireFence(); // the words are read before the header is read again
        return (header & (~VERSION | WRITING)) == describe(planId, words) && getLong(entry) == header;
    }

    private static long describe(int planId, int words) {
        return (long) planId << 32 | (long) words << 24;
    }

    /** For a flow that has a block: a way of it that this plan has not filled, or else each from {@code first} in turn. */
    private int chooseWay(int slot, int planId, int first) {
        for (int way = 1; way < WAYS; way++) {
            if (!isAdmitted(slot, way, planId)) {
                return way;
            }
        }
        return first + Math.floorMod(turn++, WAYS - first);
    }

    private boolean isAdmitted(int slot, int way, int planId) {
        return (int) (getLong(word(slot, way, 0)) >>> 32) == planId;
    }

    private boolean ensureBlock(int slot) {
        if (block(slot) != BlockPool.NONE) {
            return true;
        }
        int block = connections.outerHeaderBlocks.take();
        if (block == BlockPool.NONE) {
            return false;
        }
        for (int entry = 0; entry < WAYS - 1; entry++) {
            putLong(connections.outerHeaderBlocks.at(block) + (long) entry * ENTRY_BYTES, 0);
        }
        long record = flows.record(slot);
        if (!ConnectionRecord.attachOuterHeaderBlock(
                connections.records.at(FlowRecord.connection(record)), FlowRecord.isReply(record), block)) {
            connections.outerHeaderBlocks.giveBack(block);
        }
        return true;
    }

    private int block(int slot) {
        long record = flows.record(slot);
        return ConnectionRecord.outerHeaderBlock(
                connections.records.at(FlowRecord.connection(record)), FlowRecord.isReply(record));
    }

    private long word(int slot, int way, int index) {
        return way == 0
                ? flows.spill(slot, FlowRecord.outerHeaderWord(flows.record(slot)) + index)
                : connections.outerHeaderBlocks.at(block(slot)) + (way - 1L) * ENTRY_BYTES + 8L * index;
    }
}
