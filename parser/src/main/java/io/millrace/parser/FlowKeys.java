package io.millrace.parser;

import static java.nio.ByteOrder.BIG_ENDIAN;

import io.millrace.hash.internal.Buffers;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import java.lang.ref.Reference;
import org.agrona.MutableDirectBuffer;

/**
 * Writes packets' flow keys at one fixed size, for a table of the caller's. Keys are opaque: equal bytes mean the same
 * flow, within one release. One thread uses an instance at a time, and it does not allocate.
 *
 * <p>A packet has no key if it is malformed, is not IP at its innermost, is a later fragment, or needs more than the
 * size given. The methods then write nothing and return false. They throw if the buffer is read-only or too short.
 */
public final class FlowKeys {
    /** The most that {@link #writeRssInput} writes. */
    public static final int MAX_RSS_INPUT_BYTES = 36;

    private final boolean withMacs;
    private final int keyBytes;
    private final Scratch scratch = new Scratch(KeyProfile.FULL.maxKeyBytes());
    private final TupleStack reversed = new TupleStack();

    /** Keys of {@link KeyProfile#maxKeyBytes}. */
    public FlowKeys(KeyProfile profile) {
        this(profile, profile.maxKeyBytes());
    }

    /** Shorter keys, for traffic that is known to need no more: a multiple of 8, from 16 to the profile's most. */
    public FlowKeys(KeyProfile profile, int keyBytes) {
        if (keyBytes < 16 || keyBytes > profile.maxKeyBytes() || keyBytes % Long.BYTES != 0) {
            throw new IllegalArgumentException("keyBytes must be a multiple of 8 from 16 to %d, not %d"
                    .formatted(profile.maxKeyBytes(), keyBytes));
        }
        withMacs = profile == KeyProfile.FULL;
        this.keyBytes = keyBytes;
    }

    public int keyBytes() {
        return keyBytes;
    }

    /** The key of the packet's own direction. */
    public boolean write(Headers headers, MutableDirectBuffer to, int offset) {
        Packet packet = headers.packet();
        return hasKey(packet) && write(packet.groups, packet.depth, headers.ingress(), to, offset);
    }

    /** A key that a packet shares with its replies. It leaves out the ingress port, which they need not share. */
    public boolean writeNeutral(Headers headers, MutableDirectBuffer to, int offset) {
        Packet packet = headers.packet();
        if (!hasKey(packet)) {
            return false;
        }
        if (!isReversed(headers)) {
            return write(packet.groups, packet.depth, 0, to, offset);
        }
        reversed.copyFrom(packet.groups, packet.depth);
        reversed.reverse();
        return write(reversed.groups, reversed.depth, 0, to, offset);
    }

    /** Which of the two directions of its neutral key a packet travels in. */
    public static boolean isReversed(Headers headers) {
        Packet packet = headers.packet();
        int order = 0;
        for (int i = packet.depth - 1; i >= 0 && order == 0; i--) {
            order = compareEnds(packet.groups[i]);
        }
        // MACs come last, since the five-tuple profile must not depend on them.
        for (int i = packet.depth - 1; i >= 0 && order == 0; i--) {
            order = Long.compare(packet.groups[i].srcMac, packet.groups[i].dstMac);
        }
        return order > 0;
    }

    /**
     * Writes what {@link io.millrace.hash.Rss} hashes: the innermost addresses and, unless the packet is a fragment, its
     * ports. Returns the length, which is 0 with no IP header.
     */
    public static int writeRssInput(Headers headers, MutableDirectBuffer to, int offset) {
        Packet packet = headers.packet();
        if (packet.depth == 0 || packet.innermost().ipVersion == 0) {
            return 0;
        }
        Group inner = packet.innermost();
        int length = inner.ipVersion == 4 ? 8 : 32;
        boolean withPorts = !inner.isFragment() && !inner.isTunnel() && Wire.hasPorts(inner.proto);
        Buffers.requireWritable(to, offset, withPorts ? length + 4 : length);
        if (inner.ipVersion == 4) {
            to.putLong(offset, inner.srcLow << 32 | inner.dstLow, BIG_ENDIAN);
        } else {
            to.putLong(offset, inner.srcHigh, BIG_ENDIAN);
            to.putLong(offset + 8, inner.srcLow, BIG_ENDIAN);
            to.putLong(offset + 16, inner.dstHigh, BIG_ENDIAN);
            to.putLong(offset + 24, inner.dstLow, BIG_ENDIAN);
        }
        if (!withPorts) {
            return length;
        }
        to.putInt(offset + length, inner.srcPort << 16 | inner.dstPort, BIG_ENDIAN);
        return length + 4;
    }

    private static int compareEnds(Group group) {
        if (group.srcHigh != group.dstHigh) {
            return Long.compare(group.srcHigh, group.dstHigh);
        }
        if (group.srcLow != group.dstLow) {
            return Long.compare(group.srcLow, group.dstLow);
        }
        if (group.echo != Tuple.NOT_ECHO) {
            return group.echo == Tuple.ECHO_REPLY ? 1 : -1;
        }
        return group.isTunnel() ? 0 : Integer.compare(group.srcPort, group.dstPort);
    }

    private static boolean hasKey(Packet packet) {
        return !packet.status.isMalformed()
                && packet.innermost().ipVersion != 0
                && packet.innermost().fragmentOffset == 0;
    }

    private boolean write(Tuple[] groups, int depth, int ingress, MutableDirectBuffer to, int offset) {
        int words = Keys.write(groups, depth, ingress, scratch.address);
        words += Keys.writeOuterHeaders(groups, depth, withMacs, scratch.address + 8L * words);
        if (8 * words > keyBytes) {
            return false;
        }
        Buffers.requireWritable(to, offset, keyBytes);
        for (int at = 0; at < keyBytes; at += Long.BYTES) {
            to.putLong(offset + at, at < 8 * words ? Memory.getLong(scratch.address + at) : 0);
        }
        Reference.reachabilityFence(scratch);
        return true;
    }
}
