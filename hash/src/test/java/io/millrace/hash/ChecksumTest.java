package io.millrace.hash;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.util.HexFormat;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class ChecksumTest {
    private static int checksum(String hex) {
        byte[] bytes = HexFormat.of().parseHex("ee" + hex);
        return Checksum.of(new UnsafeBuffer(bytes), 1, bytes.length - 1);
    }

    @Test
    void aCapturedHeaderGivesItsOwnChecksumAndThenZero() {
        assertThat(checksum("45c2003c718c4000401100000a0011010a001201")).isEqualTo(0x9161);
        assertThat(checksum("45c2003c718c4000401191610a0011010a001201")).isZero();
    }

    @Test
    void anOddLastByteIsPaddedWithZero() {
        assertThat(checksum("0102ab")).isEqualTo(0x53fd);
    }

    @Test
    void carriesGoRoundUntilNoneIsLeft() {
        assertThat(checksum("ffffffff0001")).isEqualTo(0xfffe);
    }

    @Test
    void anUpdateGivesZeroInTheCaseOfRfc1624() {
        assertThat(Checksum.update16(0xdd2f, 0x5555, 0x3285)).isZero();
    }

    @Test
    void aChecksumOfZeroIsUpdatedLikeAnyOther() {
        assertThat(Checksum.update16(0x0000, 0x3285, 0x5555)).isEqualTo(0xdd2f);
    }

    @Test
    void anAddressIsUpdatedInOneStep() {
        assertThat(Checksum.update32(0x9161, 0x0a001101, 0xc0000201))
                .isEqualTo(checksum("45c2003c718c400040110000c00002010a001201"));
    }

    @Test
    void aRangeOutsideTheBufferThrows() {
        assertThatIndexOutOfBoundsException().isThrownBy(() -> Checksum.of(new UnsafeBuffer(new byte[4]), 1, 4));
    }
}
