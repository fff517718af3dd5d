package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.vm.MicrocodeException;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Fragmenter;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class MicrocodePropertiesTest {
    private static final int TRIES = 500;
    private static final int IP = 14;

    private final MicrocodeRig rig = new MicrocodeRig(0xa5);
    private final MicrocodeRig twin = new MicrocodeRig(0x11);
    private final Scratch piece = new Scratch(4096);

    /** A read outside the packet would show as a difference between two guards. */
    @Property(tries = 3 * TRIES)
    void noProgramReadsOrWritesOutsideAnyPacket(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, true);
        Code code = code(samples.program());
        byte[] operands = samples.bytes(code.operandBytes());
        boolean ethernet = !samples.oneIn(5);
        Frame sound = samples.frame();
        byte[] frame = samples.damaged(ethernet ? sound.bytes() : sound.ipBytes());
        int headroom = samples.below(150);
        Totals.countPackets(1);
        int missing = samples.oneIn(3) ? samples.below(2000) : 0;

        int result = rig.load(frame, ethernet, headroom, missing).run(code, operands);

        rig.assertWithinBounds();
        assertThat(twin.load(frame, ethernet, headroom, missing).run(code, operands))
                .isEqualTo(result);
        assertThat(twin.bytes()).isEqualTo(rig.bytes());
        twin.packet.parse();
        assertThat(offsets(rig.packet)).isEqualTo(offsets(twin.packet));
    }

    @Property(tries = 2 * TRIES)
    void aSoundPacketKeepsEveryChecksumRight(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        String text = samples.program();
        rig.load(samples.frame().bytes()).run(code(text), samples.bytes(Program.MAX_OPERAND_BYTES));

        assertThat(rig.packet.parse().isMalformed()).as(text).isFalse();
        Dissection after = rig.packet.ethernet ? Dissection.of(rig.bytes()) : Dissection.ofIp(rig.bytes());
        // A translated quote's ICRC is left as it was: nothing checks one.
        assertThat(after.badChecksums())
                .as(text)
                .allMatch(bad -> bad.endsWith("quote ICRC") && text.contains("to_ipv"));
    }

    @Property(tries = 2 * TRIES)
    void anInstructionThatDropsChangesNothing(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, true);
        byte[] frame = samples.damaged(samples.frame().bytes());
        rig.load(frame, true, samples.below(60), samples.below(2) * 2000);
        if (rig.run(code(samples.instruction()), samples.bytes(Program.MAX_OPERAND_BYTES)) != 0) {
            assertThat(rig.bytes()).isEqualTo(frame);
        }
    }

    @Property(tries = TRIES)
    void disassemblyAssemblesToTheSameProgram(@ForAll Random random) {
        Program program = Program.assemble(new MicrocodeSamples(random, true).program());
        assertThat(Program.assemble(program.disassemble())).isEqualTo(program);
    }

    @Property(tries = TRIES)
    void damagedTextAssemblesOrNamesOneOfItsLines(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, true);
        var text = new StringBuilder(samples.program() + "drop");
        for (int i = 0; i < 2; i++) {
            text.setCharAt(samples.below(text.length()), " \n$@:/.-#&9x\0\u00e9".charAt(samples.below(14)));
        }
        try {
            Program program = Program.assemble(text.toString());
            assertThat(Program.assemble(program.disassemble())).isEqualTo(program);
        } catch (MicrocodeException e) {
            assertThat((long) e.line()).isBetween(1L, text.toString().lines().count());
            assertThat(e.getMessage()).doesNotContainPattern("\\p{Cntrl}");
        }
    }

    @Property(tries = TRIES)
    void unwrappingUndoesWrapping(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        Frame frame = samples.frame().padTo(0).vlans();
        String type = samples.oneOf(MicrocodeSamples.TUNNELS);
        Code code = code(samples.wrap(type, samples.oneIn(2) ? 4 : 6, samples.oneIn(2)) + "\nunwrap " + type);

        int result = rig.load(frame.bytes()).run(code, samples.bytes(Program.MAX_OPERAND_BYTES));

        if (result == 0) {
            assertThat(rig.bytes()).isEqualTo(rig.packet.ethernet ? frame.bytes() : frame.ipBytes());
        } else {
            assertThat(Descriptor.reasonOf(result).label())
                    .isEqualTo(rig.packet.depth == 3 ? "too-deep" : "missing-header");
        }
    }

    @Property(tries = TRIES / 5)
    void gtpuAndGueCarryThePacketAndTheOperands(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        Frame frame = samples.plain(samples.endpoint(4), samples.endpoint(4));
        byte[] operands = samples.bytes(Program.MAX_OPERAND_BYTES);
        boolean gue = samples.oneIn(2);
        String type = gue ? "gue" : "gtpu id $16 downlink_qfi $20";

        assertThat(rig.load(frame.bytes())
                        .run(
                                code("wrap " + type + " src " + samples.address(samples.oneIn(2) ? 4 : 6) + " dst $0"),
                                operands))
                .isZero();

        Dissection after = Dissection.ofIp(rig.bytes());
        assertThat(rig.bytes()).endsWith(frame.ipBytes());
        assertThat(after.badChecksums()).isEmpty();
        assertThat(after.tunnelId())
                .isEqualTo(
                        gue
                                ? -1
                                : Integer.toUnsignedLong(
                                        ByteBuffer.wrap(operands).getInt(16)));
        assertThat(after.qfi()).isEqualTo(gue ? -1 : operands[20] & 0x3f);
        assertThat(rig.packet.depth).isEqualTo(gue ? 1 : 2);
    }

    /** Only the id and DF, which translation must choose anew, may differ. */
    @Property(tries = TRIES)
    void translatingThereAndBackGivesThePacket(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        String source = samples.address(4);
        String destination = samples.address(4);
        Frame frame = samples.plain(source + ":40000", destination + ":5000");
        Code code = code("to_ipv6 src $0 dst $16\nto_ipv4 src " + source + " dst " + destination);

        assertThat(rig.load(frame.bytes()).run(code, samples.bytes(32))).isZero();

        Dissection after = Dissection.of(rig.bytes());
        assertThat(after.df()).isFalse();
        assertThat(rig.bytes()).isEqualTo(frame.id(after.id()).bytes());
    }

    @Property(tries = TRIES)
    void fragmentsFitTheMtuAndJoinUpAgain(@ForAll Random random) {
        var samples = new MicrocodeSamples(random, false);
        Frame frame = samples.plain(samples.endpoint(4), samples.endpoint(4));
        int mtu = 44 + samples.below(200);
        Fragmenter fragmenter = new Fragmenter();
        assertThat(fragmenter.start(rig.load(frame.padTo(90).bytes()).packet, mtu))
                .isZero();

        var joined = new ByteArrayOutputStream();
        for (int bytes; (bytes = fragmenter.next(piece.address)) != 0; ) {
            byte[] fragment = MicrocodeRig.read(piece.address, bytes);
            Dissection read = Dissection.of(fragment);
            assertThat(bytes).isLessThanOrEqualTo(IP + mtu);
            assertThat(read.badChecksums()).isEmpty();
            assertThat(read.fragmentOffset()).isEqualTo(joined.size());
            assertThat(read.moreFragments()).isEqualTo(fragmenter.piecesLeft() != 0);
            joined.write(fragment, IP + 20, bytes - IP - 20);
        }
        assertThat(joined.toByteArray()).isEqualTo(Arrays.copyOfRange(frame.ipBytes(), 20, frame.ipBytes().length));
    }

    private static Code code(String text) {
        Dice.tell(() -> "program: " + text.replace("\n", "; "));
        return Code.of(Program.assemble(text));
    }

    private static List<Object> offsets(Packet packet) {
        List<Object> all = new ArrayList<>(List.of(packet.status, packet.depth));
        for (Group g : Arrays.copyOf(packet.groups, packet.depth)) {
            all.add(List.of(g.l2, g.etherTypeAt, g.l3, g.ipPayload, g.ipEnd, g.l4, g.tunnelHeader, g.inner, g.proto));
        }
        return all;
    }
}
