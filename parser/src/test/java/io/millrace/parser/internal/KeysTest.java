package io.millrace.parser.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class KeysTest {
    private static final Frame UDP = Frame.udp("10.0.0.5:40000", "198.51.100.7:53");
    private static final Frame TCP = Frame.tcp("10.0.0.5:40000", "198.51.100.7:80");

    private final Scratch scratch = new Scratch(512);
    private final long key = scratch.address;
    private final long other = key + 256;
    private final Burst burst = new Burst(1);
    private final Packet packet = new Packet();

    static Stream<Frame> frames() {
        return Stream.of(
                TCP.vlans(1, 2),
                Frame.pong("fd00::1", "[fd01::2]:9"),
                Frame.roce("10.0.0.5:40000", "10.0.0.6", 17).inGre("fd00::3", "fd01::4"),
                UDP.vlans(5).inVxlan("192.0.2.1", "192.0.2.2", 7).inGtpu("fd00::3", "fd01::4", 8));
    }

    @ParameterizedTest
    @MethodSource("frames")
    void whatRulesMatchIsReadBackFromAKeyItsEnvelopeAndTheUnkeyedFields(Frame frame) {
        load(frame.bytes());
        int words = Keys.write(packet.groups, packet.depth, 3, key);
        Keys.writeOuterHeaders(packet.groups, packet.depth, false, other);

        var read = new TupleStack();
        read.readKey(key);
        Keys.readOuterHeaders(other, read.groups, read.depth);
        Keys.restoreUnkeyed(Keys.unkeyed(packet.groups, packet.depth), read.groups, read.depth);

        assertThat(values(read.groups, read.depth)).isEqualTo(values(packet.groups, packet.depth));
        assertThat(Keys.words(Memory.getLong(key))).isEqualTo(words);
        assertThat(Keys.ingress(Memory.getLong(key))).isEqualTo(3);
    }

    @Test
    void theShortcutWritesTheParsersKeyAndTakesNothingThatIsMalformed() {
        for (Frame plain : List.of(
                UDP.padTo(0),
                TCP.padTo(0).vlans(5),
                TCP.padTo(0).inVxlan("fd00::1", "fd00::2", 7),
                TCP.padTo(0).inIp("192.0.2.1", "192.0.2.2"),
                TCP.padTo(0).inGre("192.0.2.1", "192.0.2.2"),
                TCP.padTo(0).inNvgre("fd00::1", "fd00::2", 7))) {
            assertThat(shortcutAgrees(plain.bytes())).isTrue();
            for (int at = 12; at < plain.bytes().length; at++) {
                for (int change : new int[] {-1, 1, 0x10, -0x10, 0x20}) {
                    byte[] frame = plain.bytes();
                    frame[at] += (byte) change;
                    shortcutAgrees(frame);
                }
                assertThat(shortcutAgrees(Arrays.copyOf(plain.bytes(), at))).isFalse();
            }
        }
        assertThat(shortcutAgrees(UDP.inVxlanGpe("192.0.2.1", "192.0.2.2", 7).bytes()))
                .isFalse();
    }

    /** Whether the shortcut takes the frame; it fails if the parser then disagrees. */
    private boolean shortcutAgrees(byte[] frame) {
        long summary = QuickParser.parse(load(frame), other);
        if (summary == Summary.NONE) {
            return false;
        }
        assertThat(packet.status.isMalformed() || packet.innermost().isFragment())
                .isFalse();
        assertThat(Memory.equalWords(key, other, Keys.write(packet.groups, packet.depth, 0, key)))
                .isTrue();
        assertThat(Summary.transportAt(summary)).isEqualTo(packet.innermost().l4);
        return true;
    }

    private long load(byte[] frame) {
        long descriptor = Frames.of(burst).descriptor(burst.clear().add(frame, 0, frame.length));
        Descriptor.load(descriptor, packet);
        packet.parse();
        return descriptor;
    }

    private static List<List<Object>> values(Tuple[] groups, int depth) {
        return Arrays.stream(groups, 0, depth)
                .map(g -> List.<Object>of(
                        List.of(g.vlans, g.ipVersion, g.srcHigh, g.srcLow, g.dstHigh, g.dstLow, g.proto),
                        List.of(g.srcPort, g.dstPort, g.echo, g.tunnel, g.tunnelId, g.icmpType, g.roceQp)))
                .toList();
    }
}
