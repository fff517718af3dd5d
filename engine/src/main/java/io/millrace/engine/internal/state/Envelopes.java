package io.millrace.engine.internal.state;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import java.lang.invoke.VarHandle;

/**
 * One worker's access to the flows of a direction. A flow is the direction's identity with one envelope (see {@link
 * Keys}); a direction keeps one envelope in its record's spill, and three more in a block if it ever needs them. They
 * share the record's counters and TCP state.
 *
 * <pre>
 *  | plan id (32) | words (8) | version (24) | the envelope's words ...
 * </pre>
 *
 * An envelope counts only under the plan that admitted it. It is replaced under a sequence lock that nobody waits for:
 * a reader that meets a write has a miss, and a second writer leaves it be.
 */
public final class Envelopes {
    private static final int WAYS = 4;
    private static final int ENTRY_BYTES = (1 + Keys.MAX_ENVELOPE_WORDS) * Long.BYTES;
    static final int BLOCK_BYTES = (WAYS - 1) * ENTRY_BYTES + Long.BYTES;

    private static final long VERSION = 0xffffff;
    private static final long WRITING = 1;
    private static final int NO_SUCH_PLAN = -1;

    private final Connections connections;
    private final Table flows;
    private final boolean withMacs;
    private final Scratch scratch = new Scratch(Keys.MAX_ENVELOPE_WORDS * Long.BYTES);
    private final long loaded = scratch.address;
    private int words;
    private int turn;

    public Envelopes(Connections connections, boolean withMacs) {
        this.connections = connections;
        this.withMacs = withMacs;
        flows = connections.flows;
    }

    /** Empties a new flow's envelope. One that will never have any leaves its spill untouched. */
    public void init(int slot, int depth) {
        if (withMacs || depth > 1) {
            putLong(word(slot, 0, 0), 0);
        }
    }

    /** Makes this the envelope that the other methods mean. */
    public void load(Tuple[] groups, int depth) {
        words = Keys.writeEnvelope(groups, depth, withMacs, loaded);
    }

    /** The first way alone, for a plain frame in the full profile, whose two words follow its header in one line. */
    public boolean matchesPlain(int slot, int planId, long frame) {
        long entry = flows.spill(slot, 0);
        long header = Memory.getLongAcquire(entry);
        long difference = getLong(entry + 8) ^ Keys.plainEnvelopeWord(frame, 0)
                | getLong(entry + 16) ^ Keys.plainEnvelopeWord(frame, 1);
        return difference == 0 && isUnchanged(entry, header, planId, 2);
    }

    public boolean matches(int slot, int planId) {
        if (words == 0 || matches(slot, 0, planId)) {
            return true;
        }
        for (int way = block(slot) == BlockPool.NONE ? WAYS : 1; way < WAYS; way++) {
            if (matches(slot, way, planId)) {
                return true;
            }
        }
        return false;
    }

    public void admit(int slot, int planId) {
        if (words == 0) {
            return;
        }
        int way = chooseWay(slot, planId);
        long entry = word(slot, way, 0);
        long header = Memory.getLongAcquire(entry);
        if ((header & WRITING) != 0) {
            return;
        }
        long admitted = describe(planId, words) | header + 2 & VERSION;
        if ((int) header >>> 24 == words && hasLoadedWords(slot, way)) {
            Memory.casLong(entry, header, admitted); // no lock, since others must read it to judge it again too
        } else if (Memory.casLong(entry, header, header | WRITING)) {
            // No word may be seen before the lock is. A CAS alone does not order later plain stores on ARM.
            VarHandle.storeStoreFence();
            for (int i = 0; i < words; i++) {
                putLong(word(slot, way, 1 + i), getLong(loaded + 8L * i));
            }
            Memory.putLongRelease(entry, admitted);
        }
    }

    /** Keeps a new flow's envelope for judging it again, but lets no packet match it: its MACs are not all known. */
    public void keepUnadmitted(int slot) {
        admit(slot, NO_SUCH_PLAN);
    }

    /** Fills in the outer groups of a stack read from this flow's key, and loads that envelope. False if it is changing. */
    public boolean restore(int slot, TupleStack stack) {
        if (!withMacs && stack.depth == 1) {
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
        Keys.readEnvelope(loaded, stack.groups, stack.depth);
        return true;
    }

    private boolean matches(int slot, int way, int planId) {
        long entry = word(slot, way, 0);
        long header = Memory.getLongAcquire(entry);
        return hasLoadedWords(slot, way) && isUnchanged(entry, header, planId, words);
    }

    private boolean hasLoadedWords(int slot, int way) {
        for (int i = 0; i < words; i++) {
            if (getLong(word(slot, way, 1 + i)) != getLong(loaded + 8L * i)) {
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

    /** A way that this plan has not filled, or else each in turn. With no block to be had, the first. */
    private int chooseWay(int slot, int planId) {
        if (!isAdmitted(slot, 0, planId) || !ensureBlock(slot)) {
            return 0;
        }
        for (int way = 1; way < WAYS; way++) {
            if (!isAdmitted(slot, way, planId)) {
                return way;
            }
        }
        return turn++ & (WAYS - 1);
    }

    private boolean isAdmitted(int slot, int way, int planId) {
        return (int) (getLong(word(slot, way, 0)) >>> 32) == planId;
    }

    private boolean ensureBlock(int slot) {
        if (block(slot) != BlockPool.NONE) {
            return true;
        }
        int block = connections.envelopeBlocks.take();
        if (block == BlockPool.NONE) {
            return false;
        }
        for (int entry = 0; entry < WAYS - 1; entry++) {
            putLong(connections.envelopeBlocks.at(block) + (long) entry * ENTRY_BYTES, 0);
        }
        long record = flows.record(slot);
        if (!ConnectionRecord.attachEnvelopeBlock(connections.of(record), FlowRecord.isReply(record), block)) {
            connections.envelopeBlocks.giveBack(block);
        }
        return true;
    }

    private int block(int slot) {
        long record = flows.record(slot);
        return ConnectionRecord.envelopeBlock(connections.of(record), FlowRecord.isReply(record));
    }

    private long word(int slot, int way, int index) {
        return way == 0
                ? flows.spill(slot, FlowRecord.envelopeWord(flows.record(slot)) + index)
                : connections.envelopeBlocks.at(block(slot)) + (way - 1L) * ENTRY_BYTES + 8L * index;
    }
}
