package io.millrace.cli.run;

import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.ports.internal.Messages;
import io.millrace.standby.ConnectionSync.Role;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Passes one side's role in a pair to the process that upgrades it, since keepalived sees no change and so says nothing.
 * The file is in the state directory. It is empty while a paired process runs, and has the role only during a handover.
 */
final class RoleFile {
    private static final int BYTES = Long.BYTES + 1;

    private final @Nullable Path path;
    private final Consumer<String> warnings;

    /** Without a state there is no upgrade, and it does nothing. */
    RoleFile(@Nullable FileName state, Consumer<String> warnings) {
        path = state == null ? null : state.path().resolve("role");
        this.warnings = warnings;
    }

    /** What the predecessor was, unless it died before it could say. One that had no peer was forwarding. */
    Optional<Role> read() {
        try {
            byte[] bytes = path == null ? new byte[0] : Files.readAllBytes(path);
            ByteBuffer fields = ByteBuffer.wrap(bytes);
            return bytes.length == BYTES
                    ? Optional.of(new Role(fields.getLong(), fields.get() != 0))
                    : Optional.empty();
        } catch (NoSuchFileException e) {
            return Optional.of(new Role(ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()), true));
        } catch (IOException | IllegalArgumentException e) {
            warnings.accept(path + " cannot be read, so the flags decide the role");
            return Optional.empty();
        }
    }

    /** With no role, says only that this process is one of a pair. */
    void write(@Nullable Role role) {
        if (path == null) {
            return;
        }
        try (var out = new DataOutputStream(PrivateFiles.create(path))) {
            if (role != null) {
                out.writeLong(role.promotion());
                out.writeBoolean(role.forwarding());
            }
        } catch (IOException e) {
            warn(e);
        }
    }

    void delete() {
        try {
            if (path != null) {
                Files.deleteIfExists(path);
            }
        } catch (IOException e) {
            warn(e);
        }
    }

    private void warn(IOException cause) {
        warnings.accept(path + ": " + Messages.reason(cause) + "; an upgrade may not keep this side's role");
    }
}
