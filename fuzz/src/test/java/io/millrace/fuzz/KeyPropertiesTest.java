package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.FlowKeys;
import io.millrace.parser.Headers;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.Parser;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickOuterHeaders;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.agrona.concurrent.UnsafeBuffer;

class KeyPropertiesTest {
    private final Burst burst = new Burst(1);
    private final Parser parser = new Parser();
    private final Packet packet = new Packet();
    private final Scratch scratch = new Scratch(Keys.MAX_OUTER_WORDS * Long.BYTES);

    @Property(tries = 6000)
    void theQuickParserTakesOnlyWhatParsesAndWritesTheSameKey(@ForAll Random random) {
        Frame sound = CompilerPropertiesTest.common(new MicrocodeSamples(random, false), random.nextBoolean())
                .payload(9);
        boolean bare = random.nextInt(8) == 0;
        byte[] frame = random.nextInt(4) == 0 ? KeyFrames.plain(random) : bare ? sound.ipBytes() : sound.bytes();
        long summary = QuickParser.parse(
                load(KeyFrames.damaged(frame, random), bare ? Link.IP : Link.ETHERNET), scratch.address);
        if (summary == Summary.NONE) {
            return;
        }
        Group inner = packet.innermost();
        List<Long> key = words(Keys.words(Memory.getLong(scratch.address)));
        assertThat(packet.status).isEqualTo(ParseStatus.OK);
        assertThat(inner.isFragment()).isFalse();
        assertThat(words(Keys.write(packet.groups, packet.depth, 0, scratch.address)))
                .isEqualTo(key);
        boolean withMacs = random.nextBoolean();
        assertThat(words(QuickOuterHeaders.write(packet.address, summary, withMacs, scratch.address)))
                .isEqualTo(words(Keys.writeOuterHeaders(packet.groups, packet.depth, withMacs, scratch.address)));
        assertThat(Summary.transportAt(summary)).isEqualTo(inner.l4);
        assertThat(Summary.transportBytes(summary)).isEqualTo(inner.ipEnd - inner.l4);
        assertThat(Summary.ipBytes(summary)).isEqualTo(inner.ipEnd - inner.l3);
        assertThat(Summary.frameBytes(summary)).isEqualTo(packet.length);
    }

    @Property(tries = 6000)
    void theShortCutsTakeTheirOwnKindOfFrameAsTheQuickParserDoes(@ForAll Random random) {
        Frame sound = CompilerPropertiesTest.common(new MicrocodeSamples(random, false), random.nextBoolean())
                .payload(random.nextInt(30));
        byte[] frame = random.nextInt(4) == 0 ? KeyFrames.plain(random) : sound.bytes();
        long descriptor = load(random.nextBoolean() ? frame : KeyFrames.damaged(frame, random), Link.ETHERNET);
        long summary = QuickParser.parse(descriptor, scratch.address);
        List<Long> key = summary == Summary.NONE ? List.of() : words(Keys.words(Memory.getLong(scratch.address)));
        Group outer = packet.groups[0];
        Group inner = packet.groups[1];

        int tags = QuickParser.tagsOf(descriptor);
        boolean ipv6 = QuickParser.looksLikeIpv6(descriptor, tags) != 0;
        long plain = QuickParser.plain(descriptor, tags, ipv6, scratch.address);
        assertThat(Summary.shape(plain) >= 0)
                .isEqualTo(
                        summary != Summary.NONE && packet.depth == 1 && outer.vlanCount() < 2 && packet.length >= 54);
        if (Summary.shape(plain) >= 0) {
            assertThat(plain).isEqualTo(summary);
            assertThat(words(QuickParser.putTag(descriptor, tags, ipv6, scratch.address)))
                    .isEqualTo(key);
        }

        long tunnelled = QuickParser.plainTunnel(descriptor, scratch.address);
        assertThat(tunnelled != Summary.NONE)
                .isEqualTo(summary != Summary.NONE
                        && packet.depth == 2
                        && outer.proto == 17
                        && outer.ipVersion + inner.ipVersion == 8
                        && outer.vlanCount() + inner.vlanCount() == 0
                        && outer.ipEnd == packet.length
                        && packet.length >= 84);
        if (tunnelled != Summary.NONE) {
            assertThat(tunnelled).isEqualTo(summary);
            assertThat(words(QuickParser.PLAIN_TUNNEL_KEY_WORDS)).isEqualTo(key);
            boolean withMacs = random.nextBoolean();
            int shape = Summary.shape(summary);
            Keys.writeOuterHeaders(packet.groups, packet.depth, withMacs, scratch.address);
            assertThat(QuickOuterHeaders.differ(packet.address, shape, withMacs, scratch.address))
                    .isZero();
            long at = scratch.address + random.nextInt(withMacs ? 48 : 16);
            Memory.put8(at, Memory.u8(at) ^ 1 << random.nextInt(8));
            assertThat(QuickOuterHeaders.differ(packet.address, shape, withMacs, scratch.address))
                    .isNotZero();
        }
    }

    @Property(tries = 300)
    void theQuickParserTakesEveryPlainFrame(@ForAll Random random) {
        long descriptor = load(KeyFrames.plain(random), Link.ETHERNET);
        boolean lookedBehind =
                packet.groups[0].proto == 17 && packet.groups[0].dstPort > 80 && packet.groups[0].dstPort < 65_535;
        assertThat(QuickParser.parse(descriptor, scratch.address) == Summary.NONE)
                .isEqualTo(lookedBehind);
    }

    @Property(tries = 2000)
    void aKeyReadsBackAsWhatRulesSawInItsPacket(@ForAll Random random) {
        load(KeyFrames.damaged(KeyFrames.exchange(random).request().bytes(), random), Link.ETHERNET);
        if (packet.status.isMalformed() || packet.innermost().ipVersion == 0) {
            return;
        }
        int ingress = random.nextInt(65_536);
        List<Long> key = words(Keys.write(packet.groups, packet.depth, ingress, scratch.address));
        TupleStack read = new TupleStack();
        read.readKey(scratch.address);
        Keys.writeOuterHeaders(packet.groups, packet.depth, random.nextBoolean(), scratch.address);
        Keys.readOuterHeaders(scratch.address, read.groups, read.depth);
        Keys.restoreUnkeyed(Keys.unkeyed(packet.groups, packet.depth), read.groups, read.depth);

        assertThat(List.of(Keys.words(key.get(0)), Keys.ingress(key.get(0)))).containsExactly(key.size(), ingress);
        assertThat(values(read.groups, read.depth)).isEqualTo(values(packet.groups, packet.depth));
        assertThat(words(read.writeKey(ingress, scratch.address))).isEqualTo(key);
    }

    @Property(tries = 1000)
    void bothDirectionsShareTheNeutralKey(@ForAll Random random, @ForAll KeyProfile profile) {
        KeyFrames.Exchange exchange = KeyFrames.exchange(random);
        FlowKeys keys = new FlowKeys(profile);
        byte[] there = new byte[keys.keyBytes()];
        byte[] back = new byte[keys.keyBytes()];

        assertThat(keys.writeNeutral(headers(exchange.request()), new UnsafeBuffer(there), 0))
                .isTrue();
        boolean reversed = FlowKeys.isReversed(parser.headers(0));
        assertThat(keys.writeNeutral(headers(exchange.reply()), new UnsafeBuffer(back), 0))
                .isTrue();
        assertThat(back).isEqualTo(there);
        assertThat(FlowKeys.isReversed(parser.headers(0))).isNotEqualTo(reversed);
    }

    private Headers headers(Frame frame) {
        load(frame.bytes(), Link.ETHERNET);
        parser.parse(burst);
        return parser.headers(0);
    }

    private long load(byte[] frame, Link link) {
        burst.clear().link(link).add(frame, 0, frame.length);
        long descriptor = Frames.of(burst).descriptor(0);
        Descriptor.load(descriptor, packet);
        packet.parse();
        return descriptor;
    }

    private List<Long> words(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Memory.getLong(scratch.address + 8L * i))
                .toList();
    }

    private static List<String> values(Tuple[] groups, int depth) {
        return Arrays.stream(groups, 0, depth)
                .map(g -> List.of(
                                g.vlans,
                                g.ipVersion,
                                g.srcHigh,
                                g.srcLow,
                                g.dstHigh,
                                g.dstLow,
                                g.proto,
                                g.srcPort,
                                g.dstPort,
                                g.echo,
                                g.tunnel,
                                g.tunnelId,
                                g.icmpType,
                                g.roceQp)
                        .toString())
                .toList();
    }
}
