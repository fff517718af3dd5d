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
import java.util.Arrays;

/** Gives each packet of a burst its key and its {@link Summary}, by the {@link QuickParser} or else the full one. */
final class BurstParser {
    // Packets of the burst in hand, a bit each: those that needed the full parser, and two kinds of the rest.
    long parsed;
    long tunnelled;
    long bare;

    /** Those of the tunnelled whose outer headers go beyond the cache line that their key ends in. */
    long longOuterHeaders;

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
        return Descriptor.address(descriptor)
                + ((parsed >>> i & 1) != 0
                        ? packets[i].innermost().l4
                        : Summary.transportAt(Descriptor.summary(descriptor)));
    }

    /** Returns which packets needed the full parser, a bit each. */
    long writeKeys(Frames frames) {
        parsed = tunnelled = bare = longOuterHeaders = 0;
        long others = parseUntaggedIpv4(frames);
        if (others != 0) {
            parseOutermost(frames, others);
            parseTunnels(frames, others);
            for (long rest = parsed; rest != 0; rest &= rest - 1) {
                int i = Long.numberOfTrailingZeros(rest);
                parseAndWriteKey(frames.descriptor(i), i);
            }
        }
        return parsed;
    }

    /** Returns the packets that need more. */
    private long parseUntaggedIpv4(Frames frames) {
        long others = 0;
        long key = lookup.keys;
        long bit = 1;
        for (long at = frames.first, end = frames.descriptor(frames.size); at != end; at += Descriptor.BYTES) {
            long summary = QuickParser.untaggedIpv4(at, key);
            Descriptor.setSummary(at, summary);
            if (Summary.shape(summary) < 0) {
                others |= bit;
            }
            key += lookup.keyStride;
            bit <<= 1;
        }
        return others;
    }

    private void parseOutermost(Frames frames, long others) {
        for (long rest = others; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = frames.descriptor(i);
            if (Descriptor.summary(at) == Summary.NONE) {
                Descriptor.setSummary(at, QuickParser.outermost(at, lookup.key(i)));
            }
        }
    }

    /** It also sorts the packets by what has been found. */
    private void parseTunnels(Frames frames, long others) {
        for (long rest = others; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            long at = frames.descriptor(i);
            long summary = Descriptor.summary(at);
            if (Summary.shape(summary) < 0 && summary != Summary.NONE) {
                summary = QuickParser.tunnels(at, summary, lookup.key(i));
                Descriptor.setSummary(at, summary);
                tunnelled |= 1L << i;
                if (!QuickParser.hasShortOuterHeaders(summary) || FrameShape.isIpv6(Summary.shape(summary))) {
                    longOuterHeaders |= 1L << i;
                }
            }
            if (summary == Summary.NONE) {
                parsed |= 1L << i;
            } else {
                bare |= Descriptor.isEthernet(at) ? 0 : 1L << i;
                lookup.setKeyWords(i, Keys.words(Memory.getLong(lookup.key(i))));
            }
        }
    }

    private void parseAndWriteKey(long descriptor, int i) {
        Packet packet = parse(descriptor, i);
        if (Demux.hasOwnKey(packet)) {
            lookup.setKeyWords(i, Keys.write(packet.groups, packet.depth, Descriptor.port(descriptor), lookup.key(i)));
        } else {
            Memory.putLong(lookup.key(i), Keys.NO_KEY);
        }
    }

    private Packet parse(long descriptor, int i) {
        Packet packet = packets[i];
        Descriptor.load(descriptor, packet);
        packet.parse();
        return packet;
    }
}
