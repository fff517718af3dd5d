package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.cli.FileName;
import io.millrace.cli.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SyncOptionsTest {
    private static final String KEY = "5f1d0c0e7b9a4c2d8e3f6a1b0c9d8e7f";

    private final SyncOptions options = new SyncOptions();

    @TempDir
    private Path folder;

    @ParameterizedTest
    @ValueSource(strings = {KEY, KEY + "\n", "\uFEFF" + KEY + "\r\n", "\n  " + KEY + " \t\n\n"})
    void aKeyIsTheSameHoweverAnEditorSavesIt(String text) throws IOException {
        assertThat(read(text.getBytes(UTF_8), "rw-r-----")).isEqualTo(KEY.getBytes(UTF_8));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "secret\n", KEY + "\n" + KEY})
    void aKeyThatIsShortOrOfSeveralLinesIsRefusedWithoutBeingShown(String text) {
        assertThatThrownBy(() -> read(text.getBytes(UTF_8), "rw-------"))
                .hasMessageContainingAll("one line of 32", "openssl rand")
                .hasMessageNotContainingAny("secret", KEY);
    }

    @Test
    void aKeyThatIsNotTextOrThatAnyoneCanReadIsRefused() {
        assertThatThrownBy(() -> read(KEY.getBytes(UTF_16), "rw-------")).hasMessageContaining("not UTF-8");
        assertThatThrownBy(() -> read(KEY.getBytes(UTF_8), "rw-r--r--")).hasMessageContaining("chmod o-r");
    }

    @Test
    void aPairNeedsAllThreeFlagsAndTakesNoHostNames() {
        options.standby = true;
        assertThatThrownBy(options::check).isInstanceOf(UsageException.class).hasMessageContaining("--sync-listen");
        options.listen = "[fd00::1]:7400";
        options.peer = "gateway2:7400";
        assertThatThrownBy(options::check).hasMessageContaining("--sync-key FILE");
        options.keyFile = new FileName("key");
        assertThatThrownBy(options::check).hasMessageContainingAll("--sync-peer", "gateway2:7400");
        options.peer = "[fe80::2%eth2]:7400";
        assertThatThrownBy(options::check).hasMessageContaining("link-local");
    }

    private byte[] read(byte[] content, String permissions) throws IOException {
        Path file = Files.write(folder.resolve("key"), content);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(permissions));
        options.keyFile = new FileName(file.toString());
        return options.readKey();
    }
}
