package io.millrace.fuzz;

import static java.nio.ByteOrder.BIG_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.Checksum;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.hash.internal.Sums;
import java.lang.ref.Reference;
import java.math.BigInteger;
import java.util.Arrays;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.agrona.concurrent.UnsafeBuffer;

class ChecksumPropertiesTest {
    @Property(tries = 300)
    void bothWholeChecksumsAgreeWithDivision(@ForAll @Size(max = 200) byte[] bytes) {
        assertThat(Checksum.of(new UnsafeBuffer(bytes), 0, bytes.length)).isEqualTo(byDivision(bytes));
        var memory = new Scratch(256);
        Memory.copy(bytes, 0, memory.address + 1, bytes.length);
        assertThat(Sums.finish(Sums.of(memory.address + 1, bytes.length))).isEqualTo(byDivision(bytes));
        Reference.reachabilityFence(memory);
    }

    @Property(tries = 500)
    void updatesAgreeWithAFullRecomputation(
            @ForAll @Size(20) byte[] header,
            @ForAll @IntRange(min = 1, max = 6) int word,
            @ForAll short to16,
            @ForAll int to32,
            @ForAll long to64) {
        header[0] = 0x45; // As in any real header, the sum is never that of all zeros.
        var buffer = new UnsafeBuffer(header);
        int at = 2 * word;

        int checksum = Checksum.update16(byDivision(header), buffer.getChar(at, BIG_ENDIAN), to16 & 0xffff);
        buffer.putShort(at, to16, BIG_ENDIAN);
        assertThat(checksum).isEqualTo(byDivision(header));

        checksum = Checksum.update32(checksum, buffer.getInt(at, BIG_ENDIAN), to32);
        buffer.putInt(at, to32, BIG_ENDIAN);
        assertThat(checksum).isEqualTo(byDivision(header));

        checksum = Sums.update(checksum, Sums.change64(buffer.getLong(at, BIG_ENDIAN), to64));
        buffer.putLong(at, to64, BIG_ENDIAN);
        assertThat(checksum).isEqualTo(byDivision(header));
    }

    @Property(tries = 300)
    void anUpdateRepairsNothing(
            @ForAll @IntRange(max = 0xfffe) int right,
            @ForAll @IntRange(min = 1, max = 0xfffe) int error,
            @ForAll int from,
            @ForAll int to) {
        int wrong = (right + error) % 0xffff;
        assertThat(Math.floorMod(Checksum.update32(wrong, from, to) - Checksum.update32(right, from, to), 0xffff))
                .isEqualTo(error);
    }

    /** A one's complement sum is the whole input, read as one number, modulo 65,535. Only zeros sum to 0. */
    private static int byDivision(byte[] bytes) {
        var number = new BigInteger(1, Arrays.copyOf(bytes, bytes.length + bytes.length % 2));
        int remainder = number.mod(BigInteger.valueOf(0xffff)).intValue();
        return remainder == 0 && number.signum() != 0 ? 0 : 0xffff - remainder;
    }
}
