package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class BurstTest {
    private static final int BYTES = 100;

    private final Burst burst = new Burst(4);

    /** A buffer of 100 bytes, each holding its index. */
    interface Buffer {
        int addTo(Burst burst, int offset, int length);
    }

    record Port(int id, Link link) implements Ingress {}

    static Stream<Named<Buffer>> buffers() {
        byte[] array = counting(0);
        ByteBuffer heap = ByteBuffer.wrap(counting(7), 7, BYTES).slice();
        ByteBuffer direct =
                ByteBuffer.allocateDirect(BYTES + 7).put(counting(7)).slice(7, BYTES);
        ExpandableArrayBuffer expandable = new ExpandableArrayBuffer(BYTES);
        expandable.putBytes(0, array);
        return Stream.of(
                Named.of("array", (burst, offset, length) -> burst.add(array, offset, length)),
                Named.of("heap slice", (burst, offset, length) -> burst.add(heap, offset, length)),
                Named.of("direct slice", (burst, offset, length) -> burst.add(direct, offset, length)),
                Named.of("Agrona, part of an array", agrona(new UnsafeBuffer(counting(7), 7, BYTES))),
                Named.of("Agrona, heap slice", agrona(new UnsafeBuffer(heap))),
                Named.of("Agrona, direct slice", agrona(new UnsafeBuffer(direct))),
                Named.of("Agrona, expandable", agrona(expandable)));
    }

    @ParameterizedTest
    @MethodSource("buffers")
    void aPacketIsTheBytesAtItsOffset(Buffer buffer) {
        buffer.addTo(burst, 0, 0);
        int index = buffer.addTo(burst.headroom(97), 97, 3);

        assertThat(index).isOne();
        assertThat(burst.toArray(index)).containsExactly(97, 98, 99);
        assertThat(burst.offset(index)).isEqualTo(97);
        assertThat(burst.verdict(index)).isEqualTo(Verdict.NONE);
    }

    @ParameterizedTest
    @MethodSource("buffers")
    void aPacketOrHeadroomOutsideItsBufferIsRefused(Buffer buffer) {
        assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.addTo(burst, -1, 10));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.addTo(burst, 91, 10));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.addTo(burst, Integer.MAX_VALUE, 10));
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.addTo(burst, 10, -1));
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.addTo(burst, 10, Integer.MAX_VALUE));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.addTo(burst.headroom(11), 10, 10));
        assertThat(burst.size()).isZero();
    }

    @Test
    void aNativeAddressIsUsedAsGiven() {
        ByteBuffer memory = ByteBuffer.allocateDirect(BYTES).put(counting(0));
        int index = burst.addNative(BufferUtil.address(memory) + 5, 2);

        assertThat(burst.toArray(index)).containsExactly(5, 6);
        assertThat(burst.offset(index)).isZero();
        Reference.reachabilityFence(memory);
    }

    @Test
    void aReadOnlyBufferIsRefused() {
        ByteBuffer readOnly = ByteBuffer.allocateDirect(BYTES).asReadOnlyBuffer();
        burst.add(counting(0), 0, 10);

        assertThatIllegalArgumentException().isThrownBy(() -> burst.add(readOnly, 0, 10));
        assertThatIllegalArgumentException().isThrownBy(() -> burst.add(new UnsafeBuffer(readOnly), 0, 10));
        assertThatIllegalArgumentException().isThrownBy(() -> burst.copyTo(0, new UnsafeBuffer(readOnly), 0));
    }

    @Test
    void aFullBurstRefusesMoreUntilItIsCleared() {
        while (!burst.isFull()) {
            burst.add(counting(0), 0, 10);
        }

        assertThatIllegalStateException().isThrownBy(() -> burst.add(counting(0), 0, 10));
        assertThat(burst.clear().add(counting(0), 0, 10)).isZero();
        assertThatIndexOutOfBoundsException().isThrownBy(() -> burst.length(1));
    }

    @Test
    void heapPacketsSurviveTheGrowthOfTheirCopy() {
        burst.add(counting(0), 20, 2);
        burst.add(new byte[Burst.MAX_PACKET_BYTES], 0, Burst.MAX_PACKET_BYTES);

        assertThat(burst.toArray(0)).containsExactly(20, 21);
        assertThat(burst.offset(0)).isEqualTo(20);
    }

    @Test
    void portAndLinkDescribeThePacketsAddedAfterThemAndOutlastAClear() {
        burst.from(new Port(32_767, Link.IP)).clear().add(counting(0), 0, 10);
        burst.link(Link.ETHERNET).add(counting(0), 0, 10);

        assertThat(new int[] {burst.ingress(0), burst.ingress(1)}).containsOnly(32_767);
        assertThat(new Link[] {burst.linkOf(0), burst.linkOf(1)}).containsExactly(Link.IP, Link.ETHERNET);
    }

    @Test
    void aTimeAndWireLengthBelongToOnePacket() {
        burst.add(counting(0), 0, 10);
        burst.setTime(0, 5);
        burst.setWireLength(0, 1500);
        assertThat(new long[] {burst.timeNanos(0), burst.wireLength(0)}).containsExactly(5, 1500);

        burst.clear().add(counting(0), 0, 10);
        assertThat(new long[] {burst.timeNanos(0), burst.wireLength(0)}).containsExactly(Long.MIN_VALUE, 10);
    }

    @Test
    void aPacketIsCopiedOutOnlyIfItFits() {
        burst.add(counting(0), 1, 3);
        byte[] target = new byte[6];

        assertThat(burst.copyTo(0, new UnsafeBuffer(target, 1, 4), 1)).isEqualTo(3);
        assertThatIndexOutOfBoundsException().isThrownBy(() -> burst.copyTo(0, new UnsafeBuffer(target, 1, 4), 2));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> burst.copyTo(0, new UnsafeBuffer(target, 1, 4), -1));
        assertThat(target).containsExactly(0, 0, 1, 2, 3, 0);
    }

    @Test
    void aPacketIsCopiedToAByteBufferOfEitherKindAndNeverPastIt() {
        burst.add(counting(0), 1, 3);
        for (ByteBuffer whole : new ByteBuffer[] {ByteBuffer.allocate(6), ByteBuffer.allocateDirect(6)}) {
            ByteBuffer target = whole.slice(1, 4);

            assertThat(burst.copyTo(0, target, 1)).isEqualTo(3);
            assertThatIndexOutOfBoundsException().isThrownBy(() -> burst.copyTo(0, target, 2));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> burst.copyTo(0, target, -1));
            assertThatIllegalArgumentException().isThrownBy(() -> burst.copyTo(0, target.asReadOnlyBuffer(), 0));
            assertThat(whole).isEqualTo(ByteBuffer.wrap(new byte[] {0, 0, 1, 2, 3, 0}));
            assertThat(target.position()).isZero();
        }
    }

    @Test
    void anUnprocessedPacketHasNoEgressOrDropReason() {
        burst.add(counting(0), 0, 10);

        assertThatIllegalStateException().isThrownBy(() -> burst.egress(0));
        assertThatIllegalStateException().isThrownBy(() -> burst.dropReason(0));
    }

    @Test
    void settingsOutOfRangeAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Burst(0));
        assertThatIllegalArgumentException().isThrownBy(() -> new Burst(65)).withMessageContaining("1 to 64");
        assertThatIllegalArgumentException().isThrownBy(() -> burst.headroom(65_536));
        assertThatIllegalArgumentException().isThrownBy(() -> burst.from(new Port(32_768, Link.IP)));
    }

    private static Buffer agrona(DirectBuffer buffer) {
        return (burst, offset, length) -> burst.add(buffer, offset, length);
    }

    private static byte[] counting(int lead) {
        byte[] bytes = new byte[lead + BYTES];
        Arrays.fill(bytes, (byte) -1);
        for (int index = 0; index < BYTES; index++) {
            bytes[lead + index] = (byte) index;
        }
        return bytes;
    }
}
