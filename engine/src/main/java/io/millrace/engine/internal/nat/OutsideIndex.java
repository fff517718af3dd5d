package io.millrace.engine.internal.nat;

import static io.millrace.engine.internal.nat.References.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.Address;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Tuple;

/**
 * One worker's access to the mappings that anyone may send to, by their outside endpoints. Any holder of a mapping may
 * add its entry, and the last one removes that before it frees the port or the record.
 */
final class OutsideIndex {
    private static final int MAX_ATTEMPTS = 16;

    private final References entries;
    private final References mappings;
    private final Scratch scratch = new Scratch(MappingRecord.MAX_KEY_WORDS * Long.BYTES);
    private final long key = scratch.address;

    OutsideIndex(References entries, References mappings) {
        this.entries = entries;
        this.mappings = mappings;
    }

    void add(int lease, OutsideAddress outside, int proto, int port) {
        if (!outside.indexed) {
            outside.indexed = true;
        }
        writeKey(outside.address, proto, port);
        int attempts = 0;
        while (entries.find(key) == NONE && entries.insert(key, lease, NONE) == AGAIN && attempts < MAX_ATTEMPTS) {
            attempts++;
        }
    }

    /** Holders that raced as the engine grew may have added one in each tier. */
    void remove(Address outside, int proto, int port) {
        writeKey(outside, proto, port);
        for (int entry = entries.find(key); entry != NONE && entries.drop(entry); entry = entries.find(key)) {
            entries.free(entry);
        }
    }

    /** The protected mapping of a packet's destination, or {@code NONE}. */
    int find(Tuple packet) {
        MappingRecord.writeOutsideKey(
                key, packet.ipVersion, packet.dstHigh, packet.dstLow, packet.proto, packet.dstPort);
        int entry = entries.find(key);
        if (entry == NONE) {
            return NONE;
        }
        int mapping = MappingRecord.mappingOf(entries.record(entry));
        mappings.protect(mapping);
        // An entry goes before its mapping's record is freed. So if it is still there, the hazard came in time.
        return MappingRecord.references(entries.record(entry)) > 0 ? mapping : NONE;
    }

    void releaseHazards() {
        entries.releaseHazards();
    }

    private void writeKey(Address outside, int proto, int port) {
        MappingRecord.writeOutsideKey(key, outside.version(), outside.high(), outside.low(), proto, port);
    }
}
