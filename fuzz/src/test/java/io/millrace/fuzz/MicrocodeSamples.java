package io.millrace.fuzz;

import io.millrace.parser.Addresses;
import io.millrace.testkit.Frame;
import io.millrace.vm.Field;
import io.millrace.vm.Header;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Random programs and packets, leaning toward the values at which arithmetic and parsing change course. */
final class MicrocodeSamples {
    static final List<String> TUNNELS = List.of("vxlan", "geneve", "nvgre", "gre", "ipip", "gtpu");

    /** Those, and GUE, which cannot be unwrapped. */
    static final List<String> WRAPS =
            Stream.concat(TUNNELS.stream(), Stream.of("gue")).toList();

    /** Setting these makes another kind of packet, whose checksums mean nothing. */
    private static final Set<Field> RESHAPING =
            Set.of(Field.ETH_TYPE, Field.VLAN_TPID, Field.IP_PROTO, Field.ICMP_TYPE);

    private static final List<Integer> TELLING = List.of(
            0, 1, 3, 4, 6, 8, 17, 41, 43, 44, 47, 58, 128, 132, 0x45, 0x60, 0xff, 0x0800, 0x8100, 0x86dd, 2152, 4789,
            4790, 4791, 6080, 6081, 0x34, 0x85);

    private final Random random;
    private final boolean wild;

    /** Unless {@code wild}, a program keeps a sound packet sound. */
    MicrocodeSamples(Random random, boolean wild) {
        this.random = random;
        this.wild = wild;
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    boolean oneIn(int times) {
        return below(times) == times - 1;
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    byte[] bytes(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        if (oneIn(6)) {
            Arrays.fill(bytes, (byte) -below(2));
        }
        return bytes;
    }

    String program() {
        if (oneIn(4)) {
            return "part\n" + block(2) + "end\npart\n" + block(2) + "end\n";
        }
        return block(2);
    }

    String instruction() {
        return switch (below(16)) {
            case 0 -> "push_vlan" + group() + " " + value(Field.VLAN_ID);
            case 1 -> oneOf(List.of("pop_vlan", "pop_vlans", "dec_ttl", "mark_ce")) + group();
            case 2 -> oneOf(List.of("push_ethernet", "pop_ethernet", "check_hop", "call"));
            case 3 -> oneIn(4) ? oneOf(List.of("forward", "drop", "punt")) : "clamp_mss" + group() + " 500";
            case 4 -> oneOf(List.of("check_mtu ", "split_over ")) + (1 + below(3000));
            case 5 ->
                oneIn(4)
                        ? wrap(oneOf(List.of("ipip", "gre", "gue", "gtpu")), oneIn(2) ? 4 : 6, false) + " link keep"
                        : wrap(oneOf(WRAPS), oneIn(2) ? 4 : 6, !oneIn(4));
            case 6 -> "unwrap " + oneOf(TUNNELS);
            case 7 -> translation(4);
            case 8 -> translation(6);
            case 9 -> move();
            default -> {
                Field field = writable();
                yield "set " + field.label() + group() + " " + value(field);
            }
        };
    }

    String wrap(String type, int version, boolean macs) {
        boolean hasId = !type.equals("ipip") && !type.equals("gue") && !(type.equals("gre") && oneIn(2));
        return "wrap " + type + (hasId ? " id " + number(type.equals("gre") || type.equals("gtpu") ? 32 : 24) : "")
                + (type.equals("gtpu") && oneIn(2) ? oneOf(List.of(" downlink_qfi ", " uplink_qfi ")) + number(6) : "")
                + " src " + address(version) + " dst " + value(version == 4 ? Field.IPV4_DST : Field.IPV6_DST)
                + (macs ? " src_mac " + literal(Field.ETH_SRC) + " dst_mac " + literal(Field.ETH_DST) : "")
                + (type.equals("geneve") && oneIn(2) ? " option 1:2:" + "0a0b0c0d".repeat(below(3)) : "");
    }

    String literal(Field field) {
        return switch (field) {
            case ETH_SRC, ETH_DST -> Addresses.formatMac(random.nextLong() >>> 16);
            case IPV4_SRC, IPV4_DST -> address(4);
            case IPV6_SRC, IPV6_DST -> address(6);
            default -> Long.toString((wild && oneIn(2) ? oneOf(TELLING) : word()) & ((1L << field.bits()) - 1));
        };
    }

    String address(int version) {
        return version == 4
                ? Addresses.format(4, 0, word() & 0xffff_ffffL)
                : Addresses.format(6, word() | 0x2000L << 48, word());
    }

    String endpoint(int version) {
        return (version == 4 ? address(4) : "[" + address(6) + "]") + ":" + plainPort();
    }

    /** TCP, UDP, SCTP, echo or RoCE. */
    Frame plain(String source, String destination) {
        Frame frame = switch (below(7)) {
            case 0 -> Frame.tcp(source, destination).seq(below(1 << 30));
            case 1 -> Frame.tcp(source, destination).flags("S").tcpOptions(new byte[] {1, 2, 4, 5, 0});
            case 2 -> Frame.sctp(source, destination);
            case 3 -> Frame.ping(source, destination);
            case 4 -> Frame.pong(source, destination);
            case 5 -> Frame.roce(source, destination.replaceFirst(":\\d+$", ":4791"), below(1 << 24));
            default -> Frame.udp(source, destination);
        };
        return frame.payload(bytes(below(oneIn(8) ? 1500 : 40)))
                .ttl(below(256))
                .tos(below(256))
                .id(below(1 << 16));
    }

    /** Sound, with any of options, tags, padding, a quote and tunnels. */
    Frame frame() {
        int version = oneIn(2) ? 4 : 6;
        Frame frame = plain(endpoint(version), endpoint(version));
        if (oneIn(5)) {
            byte[] quote = frame.ipBytes();
            int kept = oneIn(2) ? quote.length : Math.min(quote.length, (version == 4 ? 28 : 48) + below(20));
            int rest = wild && oneIn(2) ? random.nextInt() : 0;
            frame = Frame.icmpError(address(version), address(version), 3, below(5), rest, Arrays.copyOf(quote, kept));
        }
        frame = oneIn(20) ? Frame.arp() : dressed(frame, version);
        for (int depth = below(wild ? 4 : 3); depth > 0 && oneIn(2); depth--) {
            frame = wrapped(frame);
        }
        return frame;
    }

    /** A sound frame with some bytes changed and maybe its end gone, or noise. */
    byte[] damaged(byte[] sound) {
        byte[] frame = oneIn(30) ? bytes(below(100)) : sound.clone();
        for (int i = below(4); i > 0 && frame.length > 0; i--) {
            frame[below(Math.min(frame.length, 130))] = (byte) (oneIn(2) ? below(256) : oneOf(TELLING));
        }
        return oneIn(4) ? Arrays.copyOf(frame, below(frame.length + 1)) : frame;
    }

    private Frame dressed(Frame frame, int version) {
        if (oneIn(4)) {
            frame = version == 4 ? frame.ipOptions(new byte[] {1, 1, 1}) : frame.extension(60, new byte[below(20)]);
        }
        return frame.vlans(IntStream.range(0, oneIn(3) ? below(5) : 0).toArray())
                .padTo(oneIn(3) ? 90 : 0);
    }

    private Frame wrapped(Frame inner) {
        int version = oneIn(2) ? 4 : 6;
        String source = address(version);
        String destination = address(version);
        Frame outer = switch (below(inner.toString().startsWith("ARP") ? 3 : 8)) {
            case 0 -> inner.inVxlan(source, destination, 1);
            case 1 -> inner.inGeneve(source, destination, 2);
            case 2 -> inner.inNvgre(source, destination, 3);
            case 3 -> inner.inGre(source, destination, 4);
            case 4 -> inner.inGtpu(source, destination, 5);
            case 5 -> inner.inGtpu(source, destination, 6).uplinkQfi(below(64));
            case 6 -> inner.inGue(source, destination);
            default -> inner.inIp(source, destination);
        };
        return dressed(outer.tos(below(4)), version);
    }

    private String block(int depth) {
        return IntStream.range(0, below(6))
                .mapToObj(i -> depth > 0 && oneIn(6) ? branch(depth - 1) : instruction() + "\n")
                .collect(Collectors.joining());
    }

    private String branch(int depth) {
        String otherwise = oneIn(2) ? "else\n" + block(depth) : "";
        return (oneIn(2) ? "if " : "if not ") + condition() + "\n" + block(depth) + otherwise + "end\n";
    }

    String condition() {
        Field field = oneOf(List.of(Field.values()));
        String relation = oneOf(List.of(" == ", " != ", " < ", " <= ", " > ", " >= "));
        return switch (below(5)) {
            case 0 -> "has " + oneOf(List.of(Header.values())).label() + group();
            case 1 -> oneIn(2) ? "ipv4.src in 0.0.0.0/" + below(33) : "ipv6.dst in ::/" + below(129);
            case 2 -> field.label() + group() + " & " + literal(field) + relation + "$0";
            default -> field.label() + group() + relation + value(field);
        };
    }

    private String move() {
        Field one = writable();
        Field other = writable();
        while (other.bits() != one.bits()) {
            other = writable();
        }
        if (!wild && (one == Field.DST_PORT || other == Field.DST_PORT)) {
            return move();
        }
        return (oneIn(2) ? "copy " : "swap ") + one.label() + group() + " " + other.label() + group();
    }

    String translation(int version) {
        Field family = version == 4 ? Field.IPV4_SRC : Field.IPV6_SRC;
        return "to_ipv" + version + " src " + value(family) + " dst " + value(family)
                + (oneIn(2) ? " prefix 2000::/32" : "");
    }

    private Field writable() {
        List<Field> endpoints =
                List.of(Field.IPV4_SRC, Field.IPV4_DST, Field.IPV6_SRC, Field.IPV6_DST, Field.SRC_PORT, Field.DST_PORT);
        return oneOf((oneIn(2) ? endpoints : List.of(Field.values()))
                .stream()
                        .filter(field -> field.isWritable() && (wild || !RESHAPING.contains(field)))
                        .toList());
    }

    private String value(Field field) {
        if (!wild && field == Field.DST_PORT) {
            return Integer.toString(plainPort());
        }
        return oneIn(3) ? "$" + below(16) : literal(field);
    }

    private String number(int bits) {
        return oneIn(3) ? "$" + below(16) : Long.toString(word() & ((1L << bits) - 1));
    }

    private String group() {
        return oneIn(3) ? "@" + below(3) : "";
    }

    /** Never one that the parser looks inside. */
    private int plainPort() {
        return oneIn(6) ? 0xffff * below(2) : 10_000 + below(50_000);
    }

    private long word() {
        return oneIn(6) ? -below(2) : random.nextLong();
    }
}
