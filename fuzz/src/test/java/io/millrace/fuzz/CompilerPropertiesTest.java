package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Wire;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import io.millrace.vm.internal.ProgramCompiler;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class CompilerPropertiesTest {
    private static final String WRAP = " src 10.0.0.1 dst $0 src_mac 02:00:00:00:00:01 dst_mac 02:00:00:00:00:02";
    private static final String KEYED_CALL = "call $0";
    private static final int MAX_FRAME_BYTES = 66_000;

    /** All that a call is told of a packet. */
    private record Call(int index, long key, int ipVersion, int ipBytes, long srcHigh, long srcLow) {}

    private final MicrocodeRig interpreted = new MicrocodeRig(0xa5, MAX_FRAME_BYTES);
    private final MicrocodeRig compiled = new MicrocodeRig(0x11, MAX_FRAME_BYTES);
    private final Scratch descriptor = new Scratch(Descriptor.BYTES + Keys.MAX_WORDS * Long.BYTES);

    @Property(tries = 1500)
    void compiledCodeWritesWhatTheInterpreterDoes(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, random.nextBoolean());
        compareOn(common(samples, samples.oneIn(3)), List.of(samples.program()), samples.below(200), samples);
    }

    /** Most random programs stop early, or have few steps that meet each other's headers and checksums. */
    @Property(tries = 500)
    void longProgramsThatSeldomStopAgreeToo(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        String text = seldomStopping(samples, 2, 4 + samples.below(20));
        compareOn(common(samples, samples.oneIn(3)), List.of(text), samples.below(600), samples);
    }

    @Property(tries = 1500)
    void translationsAndKeyedCallsAgreeAmongOtherSteps(@ForAll Random random) {
        compareTranslationsAndKeyedCalls(random);
    }

    @Example
    void manyOfThoseNeedNoInterpreter() {
        Random random = new Random(1);
        assertThat(IntStream.range(0, 200)
                        .filter(i -> compareTranslationsAndKeyedCalls(random))
                        .count())
                .isGreaterThan(50);
    }

    /** The properties above would also pass if everything were left to the interpreter. */
    @Example
    void usualProgramsNeedNoInterpreter() {
        Frame tcp = Frame.tcp("10.0.0.1:40000", "192.0.2.1:80");
        List<Frame> frames = List.of(
                tcp,
                Frame.udp("[fd00::1]:40000", "[2001:db8::1]:53").vlans(7, 8),
                tcp.inVxlan("192.0.2.1", "192.0.2.2", 9));
        Stream<String> wraps = Stream.of("vxlan id $4", "geneve id 1", "gre", "gtpu id $4 uplink_qfi 9", "ipip", "gue")
                .map(type -> "check_mtu 1400\nclamp_mss 1360\npop_vlans\nwrap " + type + WRAP
                        + "\ndec_ttl\nset ip.dscp@1 46");
        Stream<String> others = Stream.of(
                "set ipv4.src $0\nset ipv6.src $0\nset src_port $16\ncheck_hop\ndec_ttl\nset eth.dst 02:00:00:00:00:09",
                "check_mtu 1480\nwrap ipip src 10.0.0.1 dst $0 link keep\ndec_ttl",
                "wrap gue src fd00::1 dst $0 link keep\nset eth.dst 02:00:00:00:00:09",
                "if has tunnel\nunwrap vxlan\nend\npush_vlan $0\nswap eth.src eth.dst",
                "to_ipv4 src $0 dst $4\nset src_port $8\nto_ipv6 src $0 dst $16\ndec_ttl\nsplit_over 1280",
                "if ip.ttl > 9\npop_ethernet\nelse\nmark_ce\nend\npush_ethernet\ncopy src_port ipv4.id");
        byte[] operands = new byte[Program.MAX_OPERAND_BYTES];
        Stream.concat(wraps, others).forEach(text -> {
            for (Frame frame : frames) {
                assertThat(compare(text, frame.bytes(), true, 128, operands))
                        .as("%s on %s", text, frame)
                        .isTrue();
            }
        });
    }

    @Example
    void aPortThatMakesATunnelIsLeftToTheInterpreter() {
        byte[] frame = Frame.udp("10.0.0.1:40000", "192.0.2.1:80").payload(60).bytes();
        String text = "set ipv4.dst 192.0.2.9\nset dst_port %d\nwrap vxlan id 1" + WRAP;

        assertThat(compare(text.formatted(4789), frame, true, 128, new byte[4])).isFalse();
        assertThat(compare(text.formatted(4788), frame, true, 128, new byte[4])).isTrue();
    }

    @Example
    void aTranslationThatNeedsAFragmentHeaderIsLeftToTheInterpreter() {
        String text = "to_ipv6 src $0 dst $16\nsplit_over 1280";
        Frame udp = Frame.udp("10.0.0.1:40000", "192.0.2.1:80");

        assertThat(compare(text, udp.payload(1232).bytes(), true, 28, new byte[32]))
                .isTrue();
        assertThat(compare(text, udp.payload(1233).bytes(), true, 28, new byte[32]))
                .isFalse();
        assertThat(compare(text, udp.payload(1472).df().bytes(), true, 20, new byte[32]))
                .isTrue();
        assertThat(compare(text, udp.payload(1472).df().bytes(), true, 19, new byte[32]))
                .isFalse();
    }

    @Example
    void aPacketTooLongForIpv4IsLeftToTheInterpreter() {
        String text =
                "wrap vxlan id 1 src fd00::1 dst fd00::2 src_mac 02:00:00:00:00:01 dst_mac 02:00:00:00:00:02\nto_ipv4 src $0 dst $4";
        Frame udp = Frame.udp("10.0.0.1:40000", "10.0.0.2:53");

        assertThat(compare(text, udp.payload(65_457).bytes(), true, 128, new byte[8]))
                .isTrue();
        assertThat(compare(text, udp.payload(65_458).bytes(), true, 128, new byte[8]))
                .isFalse();
    }

    @Example
    void theArmsOfConditionsShareWhatFollowsThem() {
        String text = "if ip.ttl > 9\nset ip.dscp 1\nend\n".repeat(10);

        assertThat(compare(text, Frame.tcp("10.0.0.1:1", "10.0.0.2:2").ttl(9).bytes(), true, 0, new byte[0]))
                .isTrue();
    }

    @Example
    void aProgramTooLongToCompileWholeIsFinishedByTheInterpreter() {
        String text = "if ip.ttl > 1\nswap ipv4.src ipv4.dst\ndec_ttl\nend\n".repeat(30);

        assertThat(compare(text, Frame.tcp("10.0.0.1:1", "10.0.0.2:2").bytes(), true, 0, new byte[0]))
                .isFalse();
    }

    /** Every such program translates, in whichever family the packet comes. */
    private boolean compareTranslationsAndKeyedCalls(Random random) {
        var samples = new MicrocodeSamples(random, false);
        int version = samples.oneIn(2) ? 4 : 6;
        List<String> parts = new ArrayList<>();
        for (int to : List.of(version, 10 - version)) {
            parts.add(seldomStopping(samples, 1, samples.below(3)));
            parts.add(samples.oneIn(2) ? KEYED_CALL : "");
            parts.add(samples.translation(to) + (samples.oneIn(2) ? "\nsplit_over 1280" : ""));
        }
        parts.add(seldomStopping(samples, 1, samples.below(3)));
        return compareOn(common(samples, samples.oneIn(5)), parts, samples.below(samples.oneIn(8) ? 40 : 600), samples);
    }

    private boolean compareOn(Frame frame, List<String> parts, int headroom, MicrocodeSamples samples) {
        boolean ethernet = !samples.oneIn(5);
        byte[] bytes = withZeroChecksums(ethernet ? frame.bytes() : frame.ipBytes(), ethernet, samples);
        Dice.tell(() -> "program: " + parts.toString().replace("\n", "; ") + " frame: " + frame);
        return compare(parts, bytes, ethernet, headroom, samples.bytes(Program.MAX_OPERAND_BYTES));
    }

    private boolean compare(String text, byte[] frame, boolean ethernet, int headroom, byte[] operands) {
        return compare(List.of(text), frame, ethernet, headroom, operands);
    }

    /** Returns whether compiled code did all of the work. */
    private boolean compare(List<String> parts, byte[] frame, boolean ethernet, int headroom, byte[] operands) {
        Code code =
                Code.of(Program.sequence(parts.stream().map(Program::assemble).toList()));
        List<Long> keys = keysOfCalls(parts, operands);
        List<Call> expectedCalls = new ArrayList<>();
        int expected = interpreted.load(frame, ethernet, headroom, 0).run(code, operands, noting(expectedCalls, keys));

        List<Call> calls = new ArrayList<>();
        Batch batch = new Batch((at, index, key, ipVersion, ipBytes, srcHigh, srcLow) ->
                ipBytes % 8 != 1 && calls.add(new Call(index, key, ipVersion, ipBytes, srcHigh, srcLow)));
        Packet packet = compiled.load(frame, ethernet, headroom, 0).packet;
        compiled.setOperands(code, operands);
        Descriptor.store(descriptor.address, packet);
        long summary = QuickParser.parse(descriptor.address, descriptor.address + Descriptor.BYTES);
        assertThat(summary).isNotEqualTo(Summary.NONE);
        batch.descriptors = descriptor.address;
        batch.setOperands(0, compiled.operands);
        ProgramCompiler.compile(code, Summary.shape(summary)).run(1, batch);
        Descriptor.load(descriptor.address, packet);
        packet.parse();
        int result = batch.left == 0
                ? 0
                : new Interpreter().resume(code, batch.steps[0], packet, compiled.operands, noting(calls, keys));

        assertThat(result).isEqualTo(expected);
        assertThat(calls).isEqualTo(expectedCalls);
        assertThat(compiled.bytes()).isEqualTo(interpreted.bytes());
        assertThat(packet.ethernet).isEqualTo(interpreted.packet.ethernet);
        compiled.assertWithinBounds();
        return batch.left == 0;
    }

    private static List<Long> keysOfCalls(List<String> parts, byte[] operands) {
        List<Long> keys = new ArrayList<>();
        int offset = 0;
        for (String part : parts) {
            Code code = Code.of(Program.assemble(part));
            long key = part.equals(KEYED_CALL) ? ByteBuffer.wrap(operands).getLong(offset) : 0;
            keys.addAll(Collections.nCopies(code.calls(), key));
            offset += code.operandBytes();
        }
        return keys;
    }

    /** Parses the packet again, since a rewrite leaves the parsed values stale. */
    private static Host noting(List<Call> calls, List<Long> keys) {
        return (index, packet) -> {
            packet.parse();
            Group ip = packet.groups[0];
            calls.add(new Call(index, keys.get(index), ip.ipVersion, ip.ipEnd - ip.l3, ip.srcHigh, ip.srcLow));
            return 0;
        };
    }

    private static String seldomStopping(MicrocodeSamples samples, int depth, int steps) {
        var text = new StringBuilder();
        for (int step = 0; step < steps; step++) {
            String instruction = samples.instruction();
            if (depth > 0 && samples.oneIn(10)) {
                text.append("if " + samples.condition() + "\n" + seldomStopping(samples, depth - 1, 2));
                text.append("else\n" + seldomStopping(samples, depth - 1, 1) + "end\n");
            } else if (instruction.startsWith("unwrap")) {
                String type = instruction.substring("unwrap ".length());
                text.append(samples.wrap(type, 4, true) + "\nset ip.dscp@1 9\n" + instruction + "\n");
            } else if (!instruction.matches("(drop|punt|forward|check_mtu|split_over).*")) {
                text.append(instruction + "\n");
            }
        }
        return text.toString();
    }

    /** A frame that the quick parser takes. */
    static Frame common(MicrocodeSamples samples, boolean tunnelled) {
        int version = samples.oneIn(2) ? 4 : 6;
        Frame frame = samples.oneIn(2)
                ? Frame.udp(samples.endpoint(version), samples.endpoint(version))
                : Frame.tcp(samples.endpoint(version), samples.endpoint(version))
                        .flags(samples.oneIn(4) ? "S" : "A")
                        .tcpOptions(new byte[] {2, 4, 5, 0});
        // A translation changes course at 1,260 bytes of IPv4.
        int payloadBytes = samples.oneIn(8) ? 1210 + samples.below(30) : samples.below(samples.oneIn(8) ? 1500 : 40);
        frame = frame.payload(samples.bytes(payloadBytes));
        frame = dressed(version == 4 && samples.oneIn(2) ? frame.df() : frame, samples);
        return !tunnelled ? frame : inTunnel(samples.oneIn(3) ? inTunnel(frame, samples) : frame, samples);
    }

    private static Frame inTunnel(Frame frame, MicrocodeSamples samples) {
        int version = samples.oneIn(3) ? 6 : 4;
        String source = samples.address(version);
        String destination = samples.address(version);
        Frame outer = switch (samples.below(8)) {
            case 4 -> frame.inIp(source, destination);
            case 5 -> frame.inGre(source, destination);
            case 6 -> frame.inGre(source, destination, ~samples.below(1 << 30));
            case 7 -> frame.inNvgre(source, destination, samples.below(1 << 24));
            case 0 -> frame.inVxlan(source, destination, samples.below(1 << 24));
            case 1 -> frame.inGeneve(source, destination, samples.below(1 << 24));
            case 2 -> frame.inGtpu(source, destination, ~samples.below(1 << 30));
            default -> frame.inGtpu(source, destination, 6).uplinkQfi(samples.below(64));
        };
        return dressed(outer, samples);
    }

    private static Frame dressed(Frame frame, MicrocodeSamples samples) {
        return frame.ttl(samples.below(samples.oneIn(4) ? 3 : 256))
                .tos(samples.below(256))
                .vlans(IntStream.range(0, samples.below(3))
                        .map(tag -> samples.below(4096))
                        .toArray())
                .padTo(samples.oneIn(3) ? 90 : 0);
    }

    /** Makes some checksums one of the two zeros, or their neighbour, which is where one's complement sums go wrong. */
    private byte[] withZeroChecksums(byte[] frame, boolean ethernet, MicrocodeSamples samples) {
        Packet packet = interpreted.load(frame, ethernet, 0, 0).packet;
        for (int group = 0; group < packet.depth; group++) {
            var headers = packet.groups[group];
            int transport = headers.l4 + (headers.proto == 6 ? 16 : 6);
            for (int at : headers.ipVersion == 4 ? List.of(headers.l3 + 10, transport) : List.of(transport)) {
                if (samples.oneIn(3) && (at != transport || Wire.hasPorts(headers.proto))) {
                    frame[at] = frame[at + 1] = (byte) (samples.below(3) - 1);
                }
            }
        }
        return frame;
    }
}
