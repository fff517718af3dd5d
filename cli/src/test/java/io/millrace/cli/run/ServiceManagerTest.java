package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledOnOs(OS.LINUX)
class ServiceManagerTest {
    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachStepIsOneDatagramToAPathOrAnAbstractName(boolean isAbstract) {
        String name = isAbstract ? "@millrace-test/" + UUID.randomUUID() : path();
        try (var socket = new NotifySocket(name)) {
            var manager = new ServiceManager(name, warnings::add);

            manager.ready("up");
            manager.reloading();
            manager.reloaded("again");
            manager.stopping();

            assertThat(socket.take().stream().map(message -> message.replaceFirst("USEC=[0-9]+$", "USEC=N")))
                    .containsExactly(
                            "READY=1\nMAINPID=" + ProcessHandle.current().pid() + "\nSTATUS=up",
                            "RELOADING=1\nMONOTONIC_USEC=N",
                            "READY=1\nSTATUS=again",
                            "STOPPING=1\nSTATUS=stopping");
            assertThat(warnings).isEmpty();
        }
    }

    @Test
    void aStatusAddsNoFieldAndFitsWhatSystemdReads() {
        try (var socket = new NotifySocket(path())) {
            new ServiceManager(path(), warnings::add).reloaded("a\nSTOPPING=1" + "€".repeat(5000));

            String message = socket.take().get(0);
            assertThat(message).hasLineCount(2).startsWith("READY=1\nSTATUS=a\\nSTOPPING=1€");
            assertThat(message.getBytes(UTF_8)).hasSizeLessThan(4096);
        }
    }

    @Test
    void aMissingSocketIsOneWarningAndNoVariableIsNone() {
        new ServiceManager(null, warnings::add).ready("up");
        var manager = new ServiceManager(path(), warnings::add);

        manager.ready("up");
        manager.stopping();

        assertThat(warnings)
                .singleElement()
                .asString()
                .startsWith("cannot notify the service manager at " + path() + ": ");
    }

    private String path() {
        return folder.resolve("notify").toString();
    }
}
