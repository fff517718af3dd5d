package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.QuickParser;
import io.millrace.parser.internal.Summary;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import io.millrace.vm.internal.ProgramCompiler;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class CompilerPropertiesTest {
    private static final String WRAP = " src 10.0.0.1 dst $0 src_mac 02:00:00:00:00:01 dst_mac 02:00:00:00:00:02";

    private final MicrocodeRig interpreted = new MicrocodeRig(0xa5);
    private final MicrocodeRig compiled = new MicrocodeRig(0x11);
    private final Scratch descriptor = new Scratch(Descriptor.BYTES + Keys.MAX_WORDS * Long.BYTES);
    private final Batch batch = new Batch((index, ipBytes) -> ipBytes % 2 == 0);

    @Property(tries = 1500)
    void compiledCodeWritesWhatTheInterpreterDoes(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, random.nextBoolean());
        String text = samples.program();
        Frame frame = common(samples, samples.oneIn(3));
        boolean ethernet = !samples.oneIn(5);
        byte[] bytes = ethernet ? frame.bytes() : frame.ipBytes();
        Dice.tell(() -> "program: " + text.replace("\n", "; ") + " frame: " + frame);

        compare(
                text,
                withZeroChecksums(bytes, ethernet, samples),
                ethernet,
                samples.below(200),
                samples.bytes(Program.MAX_OPERAND_BYTES));
    }

    /** Most random programs stop early, or have few steps that meet each other's headers and checksums. */
    @Property(tries = 500)
    void longProgramsThatSeldomStopAgreeToo(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        String text = seldomStopping(samples, 2, 4 + samples.below(20));
        Frame frame = common(samples, samples.oneIn(3));
        boolean ethernet = !samples.oneIn(5);
        byte[] bytes = ethernet ? frame.bytes() : frame.ipBytes();
        Dice.tell(() -> "program: " + text.replace("\n", "; ") + " frame: " + frame);

        compare(
                text,
                withZeroChecksums(bytes, ethernet, samples),
                ethernet,
                samples.below(600),
                samples.bytes(Program.MAX_OPERAND_BYTES));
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
                "if has tunnel\nunwrap vxlan\nend\npush_vlan $0\nswap eth.src eth.dst",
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
    void aProgramTooLongToCompileWholeIsFinishedByTheInterpreter() {
        String text = "if ip.ttl > 1\nswap ipv4.src ipv4.dst\ndec_ttl\nend\n".repeat(30);

        assertThat(compare(text, Frame.tcp("10.0.0.1:1", "10.0.0.2:2").bytes(), true, 0, new byte[0]))
                .isFalse();
    }

    /** Returns whether compiled code did all of the work. */
    private boolean compare(String text, byte[] frame, boolean ethernet, int headroom, byte[] operands) {
        Code code = Code.of(Program.assemble(text));
        int expected = interpreted.load(frame, ethernet, headroom, 0).run(code, operands);

        Packet packet = compiled.load(frame, ethernet, headroom, 0).packet;
        compiled.setOperands(code, operands);
        Descriptor.store(descriptor.address, packet);
        long summary = QuickParser.parse(descriptor.address, descriptor.address + Descriptor.BYTES);
        assertThat(summary).isNotEqualTo(Summary.NONE);
        batch.descriptors = descriptor.address;
        batch.setOperands(0, compiled.operands);
        batch.left = 0;
        ProgramCompiler.compile(code, Summary.shape(summary)).run(1, batch);
        Descriptor.load(descriptor.address, packet);
        packet.parse();
        int result = batch.left == 0
                ? 0
                : new Interpreter().resume(code, batch.steps[0], packet, compiled.operands, Host.NONE);

        assertThat(result).isEqualTo(expected);
        assertThat(compiled.bytes()).isEqualTo(interpreted.bytes());
        assertThat(packet.ethernet).isEqualTo(interpreted.packet.ethernet);
        compiled.assertWithinBounds();
        return batch.left == 0;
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
            } else if (!instruction.matches("(to_ipv|drop|punt|forward|check_mtu|split_over).*")) {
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
        frame = dressed(frame.payload(samples.bytes(samples.below(samples.oneIn(8) ? 1500 : 40))), samples);
        if (!tunnelled) {
            return frame;
        }
        version = samples.oneIn(3) ? 6 : 4;
        String source = samples.address(version);
        String destination = samples.address(version);
        Frame outer = switch (samples.below(4)) {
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
                if (samples.oneIn(3)) {
                    frame[at] = frame[at + 1] = (byte) (samples.below(3) - 1);
                }
            }
        }
        return frame;
    }
}
