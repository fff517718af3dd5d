package io.millrace.testkit.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

@Live
class LabTest {
    @Test
    void closingRemovesNamespacesProcessesAndFiles() {
        Child sleeper;
        Path namespace;
        Path file;
        try (var lab = new Lab()) {
            Namespace host = lab.namespace("host");
            sleeper = host.start("sh -c", "echo asleep; exec sleep 60").await("asleep");
            namespace = Path.of("/run/netns", host.name());
            file = lab.write("note", "text");
            assertThat(namespace).exists();
        }
        assertThat(sleeper.isAlive()).isFalse();
        assertThat(namespace).doesNotExist();
        assertThat(file.getParent()).doesNotExist();
    }

    @Test
    void aCommandThatFailsShowsWhatItSaid() {
        try (var lab = new Lab()) {
            Namespace host = lab.namespace("host");
            assertThatThrownBy(() -> host.ip("link set absent0 up")).hasMessageContaining("Cannot find device");
            assertThatThrownBy(() -> host.start("true").await("ready")).hasMessageContaining("ended without");
        }
    }
}
