package io.millrace.hash.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class MemoryTest {
    private static final String BYTES = "f1e2d3c4b5a69788796a5b4c3d2e1f80ff";

    private final Scratch scratch = new Scratch(128);
    private final long at = scratch.address;

    @Test
    void networkOrderIsWrittenAndReadAtAnyAlignment() {
        Memory.put8(at, 0xf1);
        Memory.put16(at + 1, 0xe2d3);
        Memory.put48(at + 3, 0xc4b5a6978879L);
        Memory.put64(at + 9, 0x6a5b4c3d2e1f80ffL);

        byte[] bytes = new byte[18];
        Memory.copy(at, bytes, 1, 17);
        assertThat(HexFormat.of().formatHex(bytes)).isEqualTo("00" + BYTES);
        assertThat(Memory.u16(at + 1)).isEqualTo(0xe2d3);
        assertThat(Memory.u32(at + 1)).isEqualTo(0xe2d3c4b5L);
        assertThat(Memory.u48(at + 3)).isEqualTo(0xc4b5a6978879L);
        assertThat(Memory.i64(at + 9)).isEqualTo(0x6a5b4c3d2e1f80ffL);
    }

    @Test
    void wordsAreCopiedAndComparedAsFarAsAskedAndNoFurther() {
        Memory.copy(HexFormat.of().parseHex("00" + BYTES), 1, at, 17);

        Memory.copyWords(at, at + 64, 2);

        assertThat(Memory.i64(at + 72)).isEqualTo(0x796a5b4c3d2e1f80L);
        assertThat(Memory.equalWords(at, at + 64, 2)).isTrue();
        assertThat(Memory.equalWords(at, at + 64, 3)).isFalse();
    }

    @Test
    void aSumOfAnyLengthIsThatOfItsPaddedWords() {
        byte[] bytes = HexFormat.of().parseHex(BYTES);
        Memory.copy(bytes, 0, at, bytes.length);
        long sum = 0;
        for (int length = 1; length <= bytes.length; length++) {
            sum += (bytes[length - 1] & 0xff) << 8 * (length % 2);
            assertThat((long) Sums.fold(Sums.of(at, length))).isEqualTo(sum % 0xffff);
        }
    }

    @Test
    void updatingAChecksumForEightBytesGivesWhatSummingAgainDoes() {
        Memory.copy(HexFormat.of().parseHex(BYTES), 0, at, 17);
        int before = Sums.finish(Sums.of(at, 17));
        long change = Sums.change64(Memory.i64(at + 2), 0x0123456789abcdefL);

        Memory.put64(at + 2, 0x0123456789abcdefL);

        assertThat(Sums.update(before, change)).isEqualTo(Sums.finish(Sums.of(at, 17)));
    }
}
