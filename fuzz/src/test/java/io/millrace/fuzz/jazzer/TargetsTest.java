package io.millrace.fuzz.jazzer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.hash.internal.Memory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

class TargetsTest {
    @ParameterizedTest
    @FieldSource("io.millrace.fuzz.jazzer.Target#NAMES")
    void everySeedIsTakenAndNoPastFindingRecurs(String name, @TempDir Path folder) throws IOException {
        assumeTrue(!name.equals("vhost") || OS.LINUX.isCurrentOs(), "vhost-user needs Linux");
        try (Target target = Target.named(name, folder)) {
            List<byte[]> seeds = target.seeds();
            assertThat(seeds).isNotEmpty();
            for (int index = 0; index < seeds.size(); index++) {
                assertThat(target.check(seeds.get(index))).as("seed %d", index).isTrue();
            }
            try (var findings = Files.newDirectoryStream(Samples.RESOURCES, name + "-*")) {
                for (Path finding : findings) {
                    assertThatCode(() -> target.check(Files.readAllBytes(finding)))
                            .as("%s", finding)
                            .doesNotThrowAnyException();
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {-9, 20})
    void aWriteBesideAFencedPacketIsNoticed(int offset) {
        Memory.put8(Fence.place(new byte[20], 8, 0x45) + offset, 0);

        assertThatThrownBy(Fence::requireIntact).isInstanceOf(AssertionError.class);
    }

    @Test
    void aReadThatOverlapsTheEndOfAFencedPacketIsNoticed() {
        long packet = Fence.place(new byte[20], 8, 0x45);
        Fence.touch(packet - 8, 28);
        Fence.requireIntact();

        Fence.touch(packet + 17, 4);

        assertThatThrownBy(Fence::requireIntact).hasMessageContaining("4 bytes at 17");
    }
}
