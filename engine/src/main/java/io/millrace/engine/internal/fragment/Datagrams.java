package io.millrace.engine.internal.fragment;

import static io.millrace.engine.internal.fragment.DatagramTable.EXPIRY;
import static io.millrace.engine.internal.fragment.DatagramTable.FIRST;
import static io.millrace.engine.internal.fragment.DatagramTable.SECOND;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.flowtable.internal.Access;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import org.jspecify.annotations.Nullable;

/**
 * One worker's access to what is known of fragmented datagrams. Only a first fragment has ports, so it leaves them here
 * for the others. It is a cache: when it is full, the oldest of a few entries gives way.
 *
 * <p>It also keeps ids apart behind a NAT (RFC 6864, 5.3.1). A datagram claims its id toward its destination; one that
 * finds the id claimed by another sender takes the next that is free.
 */
public final class Datagrams {
    /** RFC 6146, 4 asks for at least two seconds. */
    private static final long LIFETIME_NANOS = 5_000_000_000L;

    /** From {@link #recall}: the datagram's first fragment has not been seen. */
    public static final long UNKNOWN = -1;

    private static final int HELD = Access.FIRST_HAZARD;
    private static final int EVICTION_CANDIDATES = 4;
    private static final int ID_ATTEMPTS = 16;
    /** No port has this id, so claims share the table. */
    private static final int CLAIMS = 0xffff;

    private final DatagramTable shared;
    private final Table table;
    private final Access access;
    private final TupleStack stack = new TupleStack();
    private final Scratch scratch = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    private final long key = scratch.address;
    private int words;
    private int evictionSlot;

    /** The slot that was last found, protected. */
    private int found;

    public Datagrams(DatagramTable shared, int thread) {
        this.shared = shared;
        table = shared.table;
        access = new Access(table, thread);
    }

    /** Marks a first fragment that differs in length from another of a datagram that is still incomplete. */
    public void checkFirst(Packet packet, int ingress, long now) {
        writeKey(packet, ingress);
        if (find(now) != 0 && !FragmentRanges.isComplete(table, found)) {
            markOverlap(packet.innermost());
        }
    }

    /** When a datagram that was seen at some time is forgotten. */
    public static long expiryFrom(long time) {
        return Math.min(time, Long.MAX_VALUE - 2 - LIFETIME_NANOS) + LIFETIME_NANOS + 1;
    }

    /** Renumbers a packet's innermost fragment. */
    public static void setId(Packet packet, int id) {
        Group fragment = packet.innermost();
        int old = fragment.fragmentId(packet.address);
        if (fragment.ipVersion == 6) {
            Memory.put32(packet.address + fragment.fragmentHeader + 4, id);
        } else if (id != old) {
            long ip = packet.address + fragment.l3;
            Memory.put16(ip + Wire.IPV4_ID, id);
            Memory.put16(
                    ip + Wire.IPV4_CHECKSUM, Sums.update(Memory.u16(ip + Wire.IPV4_CHECKSUM), Sums.change16(old, id)));
        }
    }

    /** Notes the bytes of a later fragment. */
    public void addLater(Packet packet, int ingress, long now) {
        writeKey(packet, ingress);
        if (!packet.innermost().has(Tuple.OVERLAPS) && find(now) != 0) {
            FragmentRanges.add(table, found, packet.innermost());
        }
    }

    /** Notes a first fragment's ports, and returns the id that its datagram has if its source is rewritten. */
    public int remember(Packet packet, int ingress, long now) {
        Group first = packet.innermost();
        long ports = (Keys.unkeyed(packet.groups, packet.depth) & Keys.UNKEYED_INNERMOST) << 34
                | (long) first.echo << 32
                | (long) first.srcPort << 16
                | first.dstPort;
        writeKey(packet, ingress);
        int id = claimId(packet, fingerprint(), now);
        writeKey(packet, ingress);
        long protoAndId = (long) first.proto << 32 | Integer.toUnsignedLong(id);
        long earlier = first.has(Tuple.OVERLAPS) ? find(now) : 0;
        if (earlier == 0) {
            put(ports, protoAndId, first, now);
        } else { // it must not make the earlier one's bytes look free
            putLong(earlier + FIRST, ports);
            putLong(earlier + SECOND, protoAndId);
        }
        return id;
    }

    /** Gives a later fragment the protocol and ports of its first, and marks it if it overlaps. Returns what {@link #remember} did, unsigned, or {@link #UNKNOWN}. */
    public long recall(Packet packet, int ingress, long now) {
        writeKey(packet, ingress);
        long record = find(now);
        if (record == 0) {
            return UNKNOWN;
        }
        long ports = getLong(record + FIRST);
        Group later = packet.innermost();
        later.proto = (int) (getLong(record + SECOND) >>> 32); // in IPv6 it may name only an extension header
        later.dstPort = (int) ports & 0xffff;
        later.srcPort = (int) ports >>> 16;
        later.echo = (int) (ports >>> 32) & 3;
        Keys.restoreInnermost(ports >>> 34, later);
        markOverlap(later);
        return getLong(record + SECOND) & 0xffffffffL;
    }

    public void release() {
        access.release();
    }

    /** The id for a claimant's datagram. Claims go by the low 16 bits, which are all that survive translation to IPv4. */
    public int claimId(Packet packet, long claimant, long now) {
        int candidate = packet.innermost().fragmentId(packet.address);
        stack.copyFrom(packet.groups, packet.depth);
        while (stack.depth > 1) {
            stack.pop();
        }
        Tuple claim = stack.outermost();
        claim.srcHigh = claim.srcLow = claim.vlans = 0;
        claim.echo = Tuple.NOT_ECHO;
        claim.dstPort = 0;
        for (int attempt = 0; attempt < ID_ATTEMPTS; attempt++) {
            claim.srcPort = candidate & 0xffff;
            words = stack.writeKey(CLAIMS, key);
            long record = find(now);
            if (record == 0 || getLong(record + FIRST) == claimant) {
                put(claimant, 0, null, now);
                break;
            }
            candidate += (int) (claimant >>> 48) | 1;
        }
        return candidate;
    }

    private void writeKey(Packet packet, int ingress) {
        int datagramId = packet.innermost().fragmentId(packet.address);
        stack.copyFrom(packet.groups, packet.depth);
        Tuple inner = stack.innermost();
        inner.srcPort = datagramId >>> 16;
        inner.dstPort = datagramId & 0xffff;
        inner.echo = Tuple.NOT_ECHO;
        inner.proto = inner.ipVersion == 6 ? 0 : inner.proto; // RFC 8200, 4.5: IPv6 reassembles without it
        words = stack.writeKey(ingress, key);
    }

    private long fingerprint() {
        long hash = 0;
        for (int word = 0; word < words; word++) {
            hash = (Long.rotateLeft(hash, 29) ^ getLong(key + 8L * word)) * 0x9e3779b97f4a7c15L;
        }
        return hash;
    }

    private long find(long now) {
        found = access.find(key, words, HELD);
        return found == NONE || expiry(found) <= now ? 0 : table.record(found);
    }

    private void markOverlap(Group fragment) {
        fragment.marks |= FragmentRanges.overlaps(table, found, fragment) ? Tuple.OVERLAPS : 0;
    }

    private void put(long first, long second, @Nullable Group firstFragment, long now) {
        int old = access.find(key, words, HELD);
        if (old != NONE) {
            remove(old);
        }
        if (!shared.entries.take(DatagramTable.CAPACITY) && !(evict() && shared.entries.take(DatagramTable.CAPACITY))) {
            return;
        }
        int slot = access.claim(key, words);
        if (slot == NONE) {
            shared.entries.giveBack();
            return;
        }
        long record = table.record(slot);
        putLong(record + EXPIRY, expiryFrom(now));
        putLong(record + FIRST, first);
        putLong(record + SECOND, second);
        if (firstFragment != null) {
            FragmentRanges.start(table, slot, firstFragment);
        }
        if (!access.publish(slot, key, words, HELD)) {
            discard(slot);
        }
    }

    private boolean evict() {
        int oldest = NONE;
        for (int seen = 0; seen < EVICTION_CANDIDATES; seen++) {
            int slot = table.nextLive(evictionSlot, table.slots);
            evictionSlot = slot + 1 >= table.slots ? 0 : slot + 1;
            if (slot < table.slots && (oldest == NONE || expiry(slot) < expiry(oldest))) {
                oldest = slot;
            }
        }
        return oldest != NONE && access.protectLive(oldest, HELD) && remove(oldest);
    }

    private long expiry(int slot) {
        return getLong(table.record(slot) + EXPIRY);
    }

    private boolean remove(int slot) {
        boolean removed = table.retire(slot);
        if (removed) {
            discard(slot);
        }
        return removed;
    }

    private void discard(int slot) {
        shared.entries.giveBack();
        access.freeLater(slot, Keys.words(getLong(table.record(slot))));
    }
}
