package io.millrace.store.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScratchFileTest {
    @Test
    void onlyOldScratchFilesAreSweptAway(@TempDir Path folder) throws IOException {
        Path inUse = Files.createFile(folder.resolve("millrace-scratch-1.map"));
        Path orphan = Files.createFile(folder.resolve("millrace-scratch-2.map"));
        Path stranger = Files.createFile(folder.resolve("millrace-3.map"));
        Files.setLastModifiedTime(orphan, FileTime.fromMillis(1000));
        Files.setLastModifiedTime(stranger, FileTime.fromMillis(1000));

        ScratchFile.deleteOrphans(folder);

        assertThat(folder.toFile().listFiles()).containsExactlyInAnyOrder(inUse.toFile(), stranger.toFile());
    }
}
