package io.millrace.ports.internal.live.offload;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Sums;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ChecksumFinisherTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:4000", "192.0.2.9:80").payload(101);

    private final ChecksumFinisher finisher = new ChecksumFinisher();

    /** A right frame, and where its innermost addresses and checksum lie. */
    record Case(Frame frame, int addresses, int start, int offset, int proto) {
        byte[] unfinished() {
            ByteBuffer bytes = ByteBuffer.wrap(frame.bytes());
            if (proto == 132) {
                return bytes.putInt(start + offset, 0).array();
            }
            int sum = proto + bytes.capacity() - start;
            for (int at = addresses; at < start; at += 2) {
                sum += bytes.getChar(at);
            }
            while (sum > 0xffff) {
                sum = (sum & 0xffff) + (sum >>> 16);
            }
            return bytes.putChar(start + offset, (char) sum).array();
        }
    }

    static Stream<Case> cases() {
        return Stream.of(
                new Case(TCP, 26, 34, 16, 6),
                new Case(TCP.vlans(5), 30, 38, 16, 6),
                new Case(TCP.inVxlan("192.0.2.1", "192.0.2.2", 5), 76, 84, 16, 6),
                new Case(Frame.udp("[fd00::5]:1", "[fd00::9]:2").payload(1400), 22, 54, 6, 17),
                new Case(Frame.sctp("10.0.0.5:1", "10.0.0.9:2").payload(3000), 26, 34, 8, 132));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void finishesWhereTheKernelPoints(Case each) {
        var frame = new GuardedBuffer(each.unfinished());
        assertThat(finisher.finish(frame.address, frame.length, each.start, each.offset))
                .isTrue();
        assertThat(frame.bytes()).isEqualTo(each.frame.bytes());
    }

    @ParameterizedTest
    @MethodSource("cases")
    void findsAnUnfinishedChecksumUnaided(Case each) {
        var frame = new GuardedBuffer(each.unfinished());
        assertThat(finisher.finishIfUnfinished(frame.address, frame.length)).isTrue();
        assertThat(frame.bytes()).isEqualTo(each.frame.bytes());
    }

    @Test
    void leavesRightCorruptAndAbsentChecksumsAlone() {
        byte[] corrupt = TCP.bytes();
        corrupt[60] ^= 1;
        byte[] absent = Frame.udp("10.0.0.5:1", "10.0.0.9:2").noChecksum().bytes();
        byte[] cutShort = Arrays.copyOf(new Case(TCP, 26, 34, 16, 6).unfinished(), 70);
        for (byte[] bytes : new byte[][] {
            TCP.bytes(), corrupt, absent, cutShort, Frame.arp().bytes(), new byte[3]
        }) {
            var frame = new GuardedBuffer(bytes);
            assertThat(finisher.finishIfUnfinished(frame.address, frame.length)).isFalse();
            assertThat(frame.bytes()).isEqualTo(bytes);
        }
    }

    @Test
    void refusesAChecksumOutsideTheFrame() {
        var frame = new GuardedBuffer(TCP.bytes());
        assertThat(finisher.finish(frame.address, frame.length, frame.length - 17, 16))
                .isFalse();
        assertThat(finisher.finish(frame.address, frame.length, frame.length - 11, 8))
                .isFalse();
        assertThat(frame.bytes()).isEqualTo(TCP.bytes());
    }

    @Test
    void aUdpChecksumOfZeroIsSentAsAllOnes() {
        var frame = new GuardedBuffer(new byte[] {-1, -1, 0, 0, 0, 0, 0, 0});
        finisher.finish(frame.address, frame.length, 0, 6);
        assertThat(frame.bytes()).endsWith(-1, -1);
    }

    @Test
    void theWideSumAgreesWithTheNarrowOne() {
        byte[] bytes = new byte[65_535];
        new Random(3).nextBytes(bytes);
        Arrays.fill(bytes, 200, 60_000, (byte) -1); // carries at every word
        var block = new GuardedBuffer(bytes);
        for (int length : new int[] {0, 1, 7, 8, 9, 63, 1449, 65_534}) {
            assertThat(Sums.fold(PacketSums.of(block.address + 1, length)))
                    .isEqualTo(Sums.fold(Sums.of(block.address + 1, length)));
        }
        assertThat(block.bytes()).isEqualTo(bytes);
    }
}
