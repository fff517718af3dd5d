package io.millrace.fuzz;

import static io.millrace.parser.HeaderGroup.ABSENT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Addresses;
import io.millrace.parser.Burst;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.Link;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.Parser;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.testkit.Frame;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class ParserPropertiesTest {
    private static final int MARGIN = 256;
    private static final List<TunnelType> TUNNELS = List.copyOf(EnumSet.complementOf(EnumSet.of(TunnelType.NONE)));
    /** Bytes that steer the parser: versions, protocols, types and flags. */
    private static final int[] TELLING_BYTES = {
        0, 1, 4, 6, 8, 17, 41, 43, 44, 47, 58, 60, 0x20, 0x45, 0x4f, 0x60, 0x81, 0xff
    };

    private final Parser parser = new Parser();
    private final Burst burst = new Burst(1);
    private final ByteBuffer memory = ByteBuffer.allocateDirect(1 << 12);

    /** What a group of a built frame must parse to. */
    private record Expected(String source, int vlans, int ttl, TunnelType tunnel, long tunnelId) {}

    /** A random sound frame, with its groups outermost first. */
    private record Built(Frame frame, List<Expected> groups, int port, int payloadBytes) {}

    @Property(tries = 500)
    void anyBytesParseWithinTheFrame(@ForAll @Size(max = 200) byte[] bytes, @ForAll Link link) {
        assertStaysInside(bytes, link, bytes.length);
    }

    @Property(tries = 3000)
    void aMutatedFrameParsesWithinTheFrame(@ForAll Random random) {
        byte[] bytes = build(random).frame.bytes();
        for (int changes = 1 + random.nextInt(4); changes > 0; changes--) {
            int value = random.nextBoolean() ? random.nextInt() : TELLING_BYTES[random.nextInt(TELLING_BYTES.length)];
            bytes[random.nextInt(bytes.length)] = (byte) value;
        }
        int kept = random.nextBoolean() ? bytes.length : random.nextInt(bytes.length);
        assertStaysInside(Arrays.copyOf(bytes, kept), Link.ETHERNET, random.nextBoolean() ? kept : bytes.length);
    }

    @Property(tries = 40)
    void aFrameCutAnywhereParsesWithinWhatIsLeftAndIsMalformed(@ForAll Random random) {
        byte[] bytes = build(random).frame.bytes();
        for (int kept = 0; kept < bytes.length; kept++) {
            byte[] cut = Arrays.copyOf(bytes, kept);
            assertStaysInside(cut, Link.ETHERNET, bytes.length);
            assertThat(parse(cut, Link.ETHERNET, kept, 0).status().isMalformed())
                    .isTrue();
        }
    }

    @Property(tries = 1000)
    void aBuiltFrameParsesBack(@ForAll Random random) {
        Built built = build(random);
        byte[] bytes = built.frame.bytes();
        Headers headers = parse(bytes, Link.ETHERNET, bytes.length, 0);

        List<Expected> found = new ArrayList<>();
        for (int index = 0; index < headers.groupCount(); index++) {
            HeaderGroup group = headers.group(index);
            String source = Addresses.format(group.ipVersion(), group.srcHigh(), group.srcLow());
            int vlans = group.hasEthernet() ? group.vlanCount() : ABSENT;
            found.add(new Expected(source, vlans, group.ttl(), group.tunnel(), group.tunnelId()));
        }
        boolean tooDeep = built.groups.size() > Headers.MAX_GROUPS;
        assertThat(headers.status()).isEqualTo(tooDeep ? ParseStatus.TOO_DEEP : ParseStatus.OK);
        assertThat(found).isEqualTo(tooDeep ? built.groups.subList(0, Headers.MAX_GROUPS) : built.groups);
        if (!tooDeep) {
            HeaderGroup last = headers.innermost();
            assertThat(last.hasPorts() ? last.srcPort() : last.echoId()).isEqualTo(built.port);
            assertThat(last.payloadLength()).isEqualTo(built.payloadBytes);
        }
    }

    @Property(tries = 500)
    void anIpv6AddressParsesBackHereAndInTheJdk(@ForAll Random random, @ForAll @IntRange(max = 255) int zeroWords)
            throws UnknownHostException {
        ByteBuffer address = ByteBuffer.allocate(16);
        for (int word = 0; word < 8; word++) {
            address.putChar((char) ((zeroWords >> word & 1) == 1 ? 0 : random.nextInt(0xffff) >> random.nextInt(16)));
        }
        IpLiteral ip = new IpLiteral(6, address.getLong(0), address.getLong(8));

        assertThat(IpLiteral.parse(ip.toString())).isEqualTo(ip);
        assertThat(InetAddress.getByName("[" + ip + "]").getAddress()).isEqualTo(address.array());
    }

    /** A read outside the frame would show as a result that depends on what lies around it. */
    private void assertStaysInside(byte[] bytes, Link link, int wireLength) {
        List<Object> amidZeros = readAll(parse(bytes, link, wireLength, 0), bytes.length);
        assertThat(readAll(parse(bytes, link, wireLength, 0x45), bytes.length)).isEqualTo(amidZeros);
        assertThat(readAll(parse(bytes, link, wireLength, 0xff), bytes.length)).isEqualTo(amidZeros);
        assertThat(burst.toArray(0)).isEqualTo(bytes);
    }

    private Headers parse(byte[] bytes, Link link, int wireLength, int surroundings) {
        byte[] margin = new byte[MARGIN];
        Arrays.fill(margin, (byte) surroundings);
        memory.clear().put(margin).put(bytes).put(margin);
        burst.setWireLength(burst.clear().link(link).add(memory, MARGIN, bytes.length), wireLength);
        parser.parse(burst);
        return parser.headers(0);
    }

    private static List<Object> readAll(Headers headers, int length) {
        List<Object> values = new ArrayList<>(List.of(headers.status()));
        for (int index = 0; index < headers.groupCount(); index++) {
            HeaderGroup g = headers.group(index);
            values.addAll(List.of(g.srcMac(), g.dstMac(), g.vlanCount(), g.etherType(), g.ipVersion(), g.protocol()));
            values.addAll(List.of(g.srcHigh(), g.srcLow(), g.dstHigh(), g.dstLow(), g.ttl(), g.dscp(), g.ipLength()));
            values.addAll(List.of(g.fragment(), g.srcPort(), g.dstPort(), g.icmpType(), g.icmpCode(), g.echoId()));
            values.addAll(List.of(g.tcpFlags(), g.tcpSequence(), g.tcpAcknowledgment(), g.tcpWindow()));
            values.addAll(List.of(g.tunnel(), g.tunnelId(), g.roceQueuePair(), g.payloadOffset(), g.payloadLength()));
            int lastHeader = Math.max(
                    Math.max(g.ethernetOffset(), g.ipOffset()), Math.max(g.transportOffset(), g.tunnelOffset()));
            assertThat(lastHeader).isBetween(0, length - 4);
            assertThat(g.payloadLength()).isGreaterThanOrEqualTo(ABSENT);
        }
        return values;
    }

    private static Built build(Random random) {
        String source = address(random);
        int port = random.nextInt(1 << 16);
        int payloadBytes = random.nextInt(20);
        Frame frame = transport(random, source, port).payload(payloadBytes);
        List<Expected> groups = new ArrayList<>();
        TunnelType tunnel = TunnelType.NONE;
        long id = ABSENT;
        for (int wraps = random.nextInt(4); ; wraps--) {
            TunnelType next = wraps == 0 ? TunnelType.NONE : TUNNELS.get(random.nextInt(TUNNELS.size()));
            boolean ethernet = wraps == 0
                    || List.of(TunnelType.VXLAN, TunnelType.GENEVE, TunnelType.NVGRE)
                            .contains(next);
            int[] tags = random.ints(random.nextInt(5), 0, 4096).toArray();
            int ttl = random.nextInt(256);
            frame = withOptions(random, frame.ttl(ttl).vlans(tags), source);
            groups.add(0, new Expected(source, ethernet ? tags.length : ABSENT, ttl, tunnel, id));
            if (wraps == 0) {
                return new Built(frame, groups, port, payloadBytes);
            }
            tunnel = next;
            source = address(random);
            int number = random.nextInt(1 << 24);
            frame = wrap(frame, tunnel, source, number);
            id = tunnel == TunnelType.IPIP ? ABSENT : tunnel == TunnelType.NVGRE ? (long) number << 8 : number;
        }
    }

    private static Frame transport(Random random, String source, int port) {
        String host = source.contains(":") ? "[" + source + "]" : source;
        return switch (random.nextInt(4)) {
            case 0 -> Frame.tcp(host + ":" + port, host + ":80").tcpOptions(new byte[4 * random.nextInt(4)]);
            case 1 -> Frame.udp(host + ":" + port, host + ":53");
            case 2 -> Frame.sctp(host + ":" + port, host + ":2905");
            default -> Frame.ping(host + ":" + port, source);
        };
    }

    private static Frame withOptions(Random random, Frame frame, String source) {
        if (random.nextInt(3) != 0) {
            return frame;
        }
        return source.contains(":") ? frame.extension(60, new byte[14]) : frame.ipOptions(new byte[8]);
    }

    private static Frame wrap(Frame frame, TunnelType tunnel, String end, int id) {
        return switch (tunnel) {
            case VXLAN -> frame.inVxlan(end, end, id);
            case VXLAN_GPE -> frame.inVxlanGpe(end, end, id);
            case GENEVE -> frame.inGeneve(end, end, id);
            case GTPU ->
                id % 2 == 0
                        ? frame.inGtpu(end, end, id)
                        : frame.inGtpu(end, end, id).uplinkQfi(id & 0x3f);
            case GRE -> frame.inGre(end, end, id);
            case NVGRE -> frame.inNvgre(end, end, id).entropy(0);
            case IPIP, NONE -> frame.inIp(end, end);
        };
    }

    private static String address(Random random) {
        int host = 1 + random.nextInt(255);
        return random.nextBoolean() ? "198.51.100." + host : "2001:db8::" + Integer.toHexString(host);
    }
}
