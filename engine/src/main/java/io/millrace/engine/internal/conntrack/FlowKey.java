package io.millrace.engine.internal.conntrack;

import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;

/** A flow's key in native memory, which keeps its hash for the table that it was last used in. Reused. */
public final class FlowKey {
    private final Scratch memory = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    public final long address = memory.address;

    /** The address of that table's records, or 0. A reference would keep an outgrown table from being collected. */
    private long hashedFor;

    private long hash;

    public FlowKey set(Tuple[] groups, int depth, int ingress) {
        Keys.write(groups, depth, ingress, address);
        hashedFor = 0;
        return this;
    }

    public FlowKey set(TupleStack stack, int ingress) {
        return set(stack.groups, stack.depth, ingress);
    }

    public FlowKey set(FlowKey other) {
        Memory.copyWords(other.address, address, other.words());
        hashedFor = other.hashedFor;
        hash = other.hash;
        return this;
    }

    /** To the key of a protected flow. */
    public FlowKey set(Table flows, int slot) {
        for (int word = FlowRecord.keyWords(flows.record(slot)) - 1; word >= 0; word--) {
            Memory.putLong(address + 8L * word, Memory.getLong(flows.keyWord(slot, word)));
        }
        hashedFor = 0;
        return this;
    }

    /** Makes it a key that no packet has. */
    public void makeUnreachable() {
        Memory.putLong(address, Memory.getLong(address) | Keys.UNREACHABLE);
        hashedFor = 0;
    }

    public int words() {
        return Keys.words(Memory.getLong(address));
    }

    public int ingress() {
        return Keys.ingress(Memory.getLong(address));
    }

    public long hashIn(Table flows) {
        if (hashedFor != flows.records) {
            hash = flows.hash(address, words());
            hashedFor = flows.records;
        }
        return hash;
    }

    public boolean isSameAs(FlowKey other) {
        return Memory.equalWords(address, other.address, words());
    }

    public boolean differsOnlyInTunnelIds(FlowKey other) {
        return !isSameAs(other) && Keys.areEqualButForTunnelIds(address, other.address);
    }
}
