package io.millrace.engine.internal.nat;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.flowtable.internal.Layout;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Tuple;

/**
 * One inside endpoint's outside address and port. Three other kinds of record have the same layout, in tables of their
 * own.
 *
 * <pre>
 *  0      8              16           20        24
 *  | head | address, low | references | outside |        spill: | address, high | VLANs | source |
 *
 *  head:     inside port (16), owner (16), protocol (8), variant (8), block (1), IPv6 (1), long key (1)
 *  outside:  has a source (1), the address's id (15), port (16)
 *
 *  kind      key                                  references   outside                    source
 *  mapping   inside endpoint, variant             connections  its address and port       its block, or its host
 *  host      inside address                       mappings     how many places it has had
 *  block     inside address, place, size          mappings     its address, first port    its host
 *  index     outside endpoint                     1            the mapping's id
 * </pre>
 *
 * Only the references and a host's places change, and a source may be added. Once the references reach 0 they stay
 * there.
 */
final class MappingRecord {
    static final int MAX_KEY_WORDS = 4;
    static final Layout LAYOUT = new Layout(24, 2, MAX_KEY_WORDS, 3);

    private static final int REFERENCES = 2 * Long.BYTES;
    private static final int OUTSIDE = REFERENCES + Integer.BYTES;
    private static final int SOURCE_WORD = 2;
    private static final int HAS_SOURCE = 1 << 31;

    private static final long OWNER = 0xffffL << 24;
    private static final long LONG_KEY = 1;
    private static final long IPV6 = 2;
    private static final long BLOCK = 4;

    private MappingRecord() {}

    static void writeKey(long key, int owner, Tuple inside, int variant) {
        write(key, owner, inside, (long) inside.srcPort << 40 | (long) inside.proto << 16 | variant << 8);
    }

    static void writeCountKey(long key, int owner, Tuple inside) {
        write(key, owner, inside, 0);
    }

    /** A host's blocks are numbered places, from 0. The size takes the bits of the protocol and the variant. */
    static void writeBlockKey(long key, int owner, Tuple inside, int place, int ports) {
        write(key, owner, inside, (long) place << 40 | ports << 8 | BLOCK);
    }

    static void writeOutsideKey(long key, int version, long high, long low, int proto, int port) {
        putLong(key, (long) port << 40 | (long) proto << 16 | (version == 6 ? IPV6 | LONG_KEY : 0));
        putLong(key + 8, low);
        putLong(key + 16, high);
        putLong(key + 24, 0);
    }

    /** Gives a tuple the inside address, port and VLANs of a key, as its source. */
    static Tuple readInside(long key, Tuple into) {
        boolean whole = keyWords(key) == MAX_KEY_WORDS;
        into.ipVersion = (getLong(key) & IPV6) != 0 ? 6 : 4;
        into.srcPort = (int) (getLong(key) >>> 40);
        into.srcLow = getLong(key + 8);
        into.srcHigh = whole ? getLong(key + 16) : 0;
        into.vlans = whole ? getLong(key + 24) : 0;
        return into;
    }

    static int owner(long record) {
        return (int) ((getLong(record) & OWNER) >>> 24);
    }

    static boolean isBlock(long record) {
        return (getLong(record) & BLOCK) != 0;
    }

    static int blockPorts(long block) {
        return (int) (getLong(block) >>> 8) & 0xffff;
    }

    /** All of a host's blocks have places below this. */
    static int places(long host) {
        return Memory.getIntVolatile(host + OUTSIDE);
    }

    static void raisePlaces(long host, int places) {
        int known = places(host);
        while (known < places && !Memory.casInt(host + OUTSIDE, known, places)) {
            known = places(host);
        }
    }

    static int mappingOf(long indexEntry) {
        return getInt(indexEntry + OUTSIDE);
    }

    private static void write(long key, int owner, Tuple inside, long bits) {
        long shape = (inside.ipVersion == 6 ? IPV6 | LONG_KEY : 0) | (inside.vlans != 0 ? LONG_KEY : 0);
        putLong(key, bits | (long) owner << 24 | shape);
        putLong(key + 8, inside.srcLow);
        putLong(key + 16, inside.srcHigh);
        putLong(key + 24, inside.vlans);
    }

    /** Of a key or a record. */
    static int keyWords(long at) {
        return (getLong(at) & LONG_KEY) != 0 ? MAX_KEY_WORDS : 2;
    }

    /** A hash of a key's inside host: its owner, address and VLANs. */
    static long host(long key) {
        long hash = getLong(key) & OWNER;
        for (int word = 1; word < keyWords(key); word++) {
            hash = RecentKeys.mix(hash * 31, getLong(key + 8L * word));
        }
        return hash;
    }

    static int proto(long record) {
        return (int) (getLong(record) >>> 16) & 0xff;
    }

    static void init(Table table, int slot, int outside, int source) {
        putInt(table.record(slot) + REFERENCES, 1);
        putInt(table.record(slot) + OUTSIDE, source == Table.NONE ? outside : outside | HAS_SOURCE);
        if (source != Table.NONE) {
            putInt(table.spill(slot, SOURCE_WORD), source);
        }
    }

    static int outside(int addressId, int port) {
        return addressId << 16 | port;
    }

    static int outsideAddressId(long record) {
        return (getInt(record + OUTSIDE) & ~HAS_SOURCE) >>> 16;
    }

    static int outsidePort(long record) {
        return getInt(record + OUTSIDE) & 0xffff;
    }

    static boolean hasSource(long record) {
        return getInt(record + OUTSIDE) < 0;
    }

    /** False if it has one. The caller holds a reference, so the last holder sees the slot that follows the flag. */
    static boolean addSource(Table table, int slot, int source) {
        int outside = getInt(table.record(slot) + OUTSIDE) & ~HAS_SOURCE;
        boolean added = Memory.casInt(table.record(slot) + OUTSIDE, outside, outside | HAS_SOURCE);
        if (added) {
            putInt(table.spill(slot, SOURCE_WORD), source);
        }
        return added;
    }

    /** The id of its block or its host, or none. Of a mapping, only for the last holder. */
    static int source(Table table, int slot) {
        return hasSource(table.record(slot)) ? getInt(table.spill(slot, SOURCE_WORD)) : Table.NONE;
    }

    static int references(long record) {
        return Memory.getIntVolatile(record + REFERENCES);
    }

    /** Adds a reference unless there are none or {@code limit}. Returns how many there were. */
    static int addReference(long record, int limit) {
        while (true) {
            int references = references(record);
            if (references == 0
                    || references >= limit
                    || Memory.casInt(record + REFERENCES, references, references + 1)) {
                return references;
            }
        }
    }

    /** True for the last. */
    static boolean dropReference(long record) {
        return Memory.getAndAddInt(record + REFERENCES, -1) == 1;
    }
}
