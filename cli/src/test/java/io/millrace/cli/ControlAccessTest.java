package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.cli.socket.Users;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Root, and the control directory of another user. */
class ControlAccessTest extends ManagementRig {
    private static final int ANOTHER = 54321;

    @BeforeEach
    void requireRoot() throws IOException {
        assumeTrue(Users.isRoot(Users.current()), "only root can give a directory away");
    }

    @Test
    void rootAsksInADirectoryThatItGaveAwayButRunsNothingThere() throws IOException {
        ManagedGateway gateway = gateway();
        Files.setAttribute(control(), "unix:uid", ANOTHER);

        assertThat(gateway.ask("connections").status()).isZero();
        assertThatThrownBy(this::gateway).hasMessageContaining("belongs to " + ANOTHER);
    }

    @Test
    void rootDoesNotAskInADirectoryThatTheOtherUserCouldHaveMade() throws IOException {
        ManagedGateway gateway = gateway();
        Files.setAttribute(control(), "unix:uid", ANOTHER);

        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
        assertRefused(gateway.ask("connections"), 1, "belongs to " + ANOTHER);

        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx------"));
        Files.setAttribute(folder, "unix:uid", ANOTHER);
        assertRefused(gateway.ask("connections"), 1, "belongs to " + ANOTHER);
    }
}
