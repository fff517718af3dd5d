package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.slowpath.Demux;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.vm.internal.Outliner;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;

/**
 * Gives each packet of a burst its key and its {@link Summary}, by the {@link QuickParser} or else the full one. Most bursts are all of one
 * kind, so it takes frames in order while they are plain, or in plain tunnels, and sorts the rest by family.
 */
final class BurstParser {
    static final long KEY_STRIDE = BurstLookup.keyStride(Keys.MAX_WORDS);

    /** Parses some frames, a bit each, given the first descriptor and key of their burst. Returns those that need more. */
    interface Loop {
        long run(long descriptors, long keys, long frames);
    }

    private static final Loop UNTAGGED_IPV4 = outline(BurstParser::parseUntaggedIpv4);
    private static final Loop PLAIN_TUNNELS = outline(BurstParser::parsePlainTunnels);
    private static final Loop IPV4 = outline(BurstParser::parseIpv4);
    private static final Loop IPV6 = outline(BurstParser::parseIpv6);

    // Packets of the burst in hand, a bit each: those that needed the full parser, and two kinds of the rest.
    long parsed;
    long tunnelled;
    long bare;
    /** Those of the tunnelled that are not in a {@link QuickParser#plainTunnel plain tunnel}. */
    long longOuterHeaders;
    /** Only a guess. */
    long ipv6;

    private final BurstLookup lookup;
    private final Packet[] packets = new Packet[Burst.MAX_CAPACITY];

    BurstParser(BurstLookup lookup) {
        this.lookup = lookup;
        Arrays.setAll(packets, i -> new Packet());
    }

    /** A packet of the burst, fully parsed. */
    Packet packet(long descriptor, int i) {
        return (parsed >>> i & 1) != 0 ? packets[i] : parse(descriptor, i);
    }

    /** Where a packet's innermost transport header is. */
    long transport(long descriptor, int i) {
        return (parsed >>> i & 1) != 0
                ? Descriptor.address(descriptor) + packets[i].innermost().l4
                : Descriptor.transport(descriptor);
    }

    /** Returns which keys have more than two words, a bit each. */
    long writeKeys(Frames frames) {
        parsed = tunnelled = bare = longOuterHeaders = ipv6 = 0;
        long rest = UNTAGGED_IPV4.run(frames.first, lookup.keys, BurstLookup.firstBits(frames.size));
        if (rest != 0 && QuickParser.hasMore(Descriptor.summary(first(frames.first, rest)))) {
            tunnelled = rest & ~PLAIN_TUNNELS.run(frames.first, lookup.keys, rest);
            rest &= ~tunnelled;
        }
        return rest == 0 ? tunnelled : parseByFamily(frames, rest);
    }

    /** Stops at a frame of another kind. */
    private static long parseUntaggedIpv4(long descriptors, long keys, long frames) {
        long at = descriptors;
        for (long key = keys, end = end(descriptors, frames); at != end; at += Descriptor.BYTES, key += KEY_STRIDE) {
            long summary = QuickParser.plain(at, 0, false, key);
            Descriptor.setSummary(at, summary);
            if (!Summary.isComplete(summary)) {
                return frames & -1L << (at - descriptors) / Descriptor.BYTES;
            }
        }
        return 0;
    }

    /** Stops at a frame of another kind. */
    private static long parsePlainTunnels(long descriptors, long keys, long frames) {
        long key = keyOfFirst(keys, frames);
        for (long at = first(descriptors, frames), end = end(descriptors, frames); at != end; at += Descriptor.BYTES) {
            long summary = QuickParser.plainTunnel(at, key);
            if (summary == Summary.NONE) {
                return frames & -1L << (at - descriptors) / Descriptor.BYTES;
            }
            Descriptor.setSummary(at, summary);
            BurstLookup.setWords(key, QuickParser.PLAIN_TUNNEL_KEY_WORDS);
            key += KEY_STRIDE;
        }
        return 0;
    }

    /** Families and tags come in no order that a CPU could predict. Returns the long keys. */
    private long parseByFamily(Frames frames, long mixed) {
        long family = 0;
        long tagged = 0;
        for (long at = end(frames.first, mixed), first = first(frames.first, mixed); at != first; ) {
            at -= Descriptor.BYTES;
            int tags = QuickParser.tagsOf(at);
            tagged = tagged << 1 | tags;
            family = family << 1 | QuickParser.looksLikeIpv6(at, tags);
            Descriptor.setSummary(at, tags); // until it is parsed
        }
        ipv6 = family << Long.numberOfTrailingZeros(mixed);
        tagged <<= Long.numberOfTrailingZeros(mixed);
        long rest = IPV4.run(frames.first, lookup.keys, mixed & ~ipv6) | IPV6.run(frames.first, lookup.keys, ipv6);
        long longKeys = (ipv6 | tagged) & ~rest | tunnelled;
        for (; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            int words = parseAny(frames.descriptor(i), i);
            BurstLookup.setWords(lookup.key(i), words);
            longKeys |= words > 2 ? 1L << i : 0;
        }
        return longKeys;
    }

    private static long parseIpv4(long descriptors, long keys, long frames) {
        long others = 0;
        for (long rest = frames; rest != 0; rest &= rest - 1) {
            if (!parsePlain(first(descriptors, rest), false, keyOfFirst(keys, rest))) {
                others |= Long.lowestOneBit(rest);
            }
        }
        return others;
    }

    private static long parseIpv6(long descriptors, long keys, long frames) {
        long others = 0;
        for (long rest = frames; rest != 0; rest &= rest - 1) {
            if (!parsePlain(first(descriptors, rest), true, keyOfFirst(keys, rest))) {
                others |= Long.lowestOneBit(rest);
            }
        }
        return others;
    }

    private static boolean parsePlain(long descriptor, boolean isIpv6, long key) {
        int tags = (int) Descriptor.summary(descriptor) & 1;
        long summary = QuickParser.plain(descriptor, tags, isIpv6, key);
        if (!Summary.isComplete(summary)) {
            return false;
        }
        Descriptor.setSummary(descriptor, summary);
        BurstLookup.setWords(key, QuickParser.putTag(descriptor, tags, isIpv6, key));
        return true;
    }

    /** Returns the length of its key. */
    private int parseAny(long descriptor, int i) {
        long key = lookup.key(i);
        long summary = QuickParser.plainTunnel(descriptor, key);
        if (summary == Summary.NONE) {
            summary = QuickParser.parse(descriptor, key);
            longOuterHeaders |= summary != Summary.NONE && FrameShape.isTunnelled(Summary.shape(summary)) ? 1L << i : 0;
        }
        Descriptor.setSummary(descriptor, summary);
        if (summary != Summary.NONE) {
            tunnelled |= FrameShape.isTunnelled(Summary.shape(summary)) ? 1L << i : 0;
            bare |= Descriptor.isEthernet(descriptor) ? 0 : 1L << i;
            return Keys.words(Memory.getLong(key));
        }
        parsed |= 1L << i;
        Packet packet = parse(descriptor, i);
        if (Demux.hasOwnKey(packet)) {
            return Keys.write(packet.groups, packet.depth, Descriptor.port(descriptor), key);
        }
        Memory.putLong(key, Keys.NO_KEY);
        return 2;
    }

    private Packet parse(long descriptor, int i) {
        Packet packet = packets[i];
        Descriptor.load(descriptor, packet);
        packet.parse();
        return packet;
    }

    private static long first(long descriptors, long frames) {
        return descriptors + (long) Long.numberOfTrailingZeros(frames) * Descriptor.BYTES;
    }

    private static long end(long descriptors, long frames) {
        return descriptors + (long) (Long.SIZE - Long.numberOfLeadingZeros(frames)) * Descriptor.BYTES;
    }

    private static long keyOfFirst(long keys, long frames) {
        return keys + Long.numberOfTrailingZeros(frames) * KEY_STRIDE;
    }

    private static Loop outline(Loop loop) {
        return Outliner.outline(MethodHandles.lookup(), Loop.class, loop);
    }
}
