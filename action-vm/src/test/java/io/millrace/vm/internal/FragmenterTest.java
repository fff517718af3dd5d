package io.millrace.vm.internal;

import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.internal.Rig.sequence;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class FragmenterTest {
    private final Frame large =
            udp("10.0.0.5:40000", "198.51.100.7:5000").payload(3001).id(77).vlans(3);
    private final Frame large6 =
            udp("[fd00::5]:40000", "[fd00::7]:5000").payload(3001).id(77).vlans(3);
    private final Rig rig = new Rig();
    private final Fragmenter fragmenter = new Fragmenter();
    private final Scratch out = new Scratch(4096);

    private List<byte[]> pieces(int mtu) {
        assertThat(fragmenter.start(rig.packet, mtu)).isZero();
        int promised = fragmenter.piecesLeft();
        List<byte[]> pieces = new ArrayList<>();
        while (fragmenter.nextBytes() != 0) {
            byte[] piece = new byte[fragmenter.next(out.address)];
            Memory.copy(out.address, piece, 0, piece.length);
            pieces.add(piece);
        }
        assertThat(pieces).hasSize(promised);
        return pieces;
    }

    @Test
    void ipv4IsCutAtMultiplesOfEight() {
        rig.load(large.bytes());
        assertThat(pieces(1350)).containsExactlyElementsOf(large.fragments(1350));
    }

    @Test
    void aFragmentCanBeCutAgain() {
        List<byte[]> all = new ArrayList<>();
        for (byte[] fragment : large.fragments(20 + 1600)) {
            rig.load(fragment);
            all.addAll(pieces(20 + 800));
        }
        assertThat(all).containsExactlyElementsOf(large.fragments(20 + 800));
    }

    @Test
    void laterPiecesKeepOnlyTheOptionsThatAreCopied() {
        rig.load(large.ipOptions(HexFormat.of().parseHex("0707040000000094040000"))
                .bytes());
        List<byte[]> pieces = pieces(1500);
        assertThat(pieces.get(0)).containsSequence(HexFormat.of().parseHex("0707040000000094040000"));
        assertThat(pieces.get(1)).containsSequence(HexFormat.of().parseHex("0101010101010194040000"));
        assertThat(Dissection.of(pieces.get(1)).badChecksums()).isEmpty();
    }

    @Test
    void aTranslatedPacketWithoutDfIsSplitAsIpv6() {
        Code code = sequence("to_ipv6 src fd00::5 dst fd00::7", "split_over 1280");
        assertThat(rig.load(large.df().bytes()).run(code, 0, Host.NONE)).isZero();
        assertThat(rig.bytes()).isEqualTo(large6.bytes());

        assertThat(rig.load(large.bytes()).run(code, 0, Host.NONE)).isEqualTo(Results.TOO_BIG);
        assertThat(rig.interpreter.mayFragment()).isTrue();
        assertThat(pieces(rig.interpreter.exceededMtu())).containsExactlyElementsOf(large6.fragments(1280));
    }

    @Test
    void anMtuLetsOnlyIpv4WithoutDfBeFragmented() {
        List<Boolean> allowed = new ArrayList<>();
        for (byte[] frame : List.of(
                large.bytes(), large.df().bytes(), large6.fragments(1500).get(0))) {
            assertThat(rig.load(frame).run(sequence("check_mtu 1400"), 0, Host.NONE))
                    .isEqualTo(Results.TOO_BIG);
            assertThat(rig.interpreter.exceededMtu()).isEqualTo(1400);
            allowed.add(rig.interpreter.mayFragment());
        }
        assertThat(allowed).containsExactly(true, false, false);
    }

    @Test
    void ipv6ThatEveryLinkMustCarryGainsAFragmentHeader() {
        Frame least = large6.payload(1224).extension(0, new byte[6]);
        assertThat(rig.load(least.bytes()).run(sequence("check_mtu 600"), 0, Host.NONE))
                .isEqualTo(Results.TOO_BIG);
        assertThat(rig.interpreter.mayFragment()).isTrue();
        List<byte[]> pieces = pieces(600);
        int id = ByteBuffer.wrap(pieces.get(0)).getInt(18 + 48 + 4);
        assertThat(pieces).containsExactlyElementsOf(least.id(id).fragments(600));

        rig.load(least.payload(1223).bytes());
        assertThat(ByteBuffer.wrap(pieces(600).get(0)).getInt(18 + 48 + 4)).isNotEqualTo(id);

        rig.load(least.payload(1225).bytes()).run(sequence("check_mtu 600"), 0, Host.NONE);
        assertThat(rig.interpreter.mayFragment()).isFalse();
    }

    @Test
    void whatCannotBeSplitYieldsNoPiece() {
        assertThat(fragmenter.start(rig.load(large.df().bytes()).packet, 1500)).isEqualTo(Results.TOO_BIG);
        assertThat(fragmenter.start(rig.load(large6.bytes()).packet, 1500)).isEqualTo(Results.TOO_BIG);
        assertThat(fragmenter.start(rig.load(large.bytes()).packet, 43)).isEqualTo(Results.TOO_BIG);
        rig.packet.length--;
        assertThat(fragmenter.start(rig.packet, 1500)).isEqualTo(Results.INCOMPLETE);
        assertThat(fragmenter.next(out.address)).isZero();
    }
}
