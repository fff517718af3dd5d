package io.millrace.cli.socket;

import io.millrace.cli.CommandException;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;

/** The system's users, who decide who may ask a running process. */
public final class Users {
    private Users() {}

    /**
     * Finds the user from the owner of a file, because {@code user.name} can be overridden, and is "?" for an id that
     * has no name.
     */
    public static UserPrincipal current() throws CommandException {
        try {
            Path self = Path.of("/proc/self");
            if (Files.exists(self)) {
                return Files.getOwner(self);
            }
            Path probe = Files.createTempFile("millrace", null);
            UserPrincipal owner = Files.getOwner(probe);
            Files.delete(probe);
            return owner;
        } catch (IOException e) {
            throw new CommandException("cannot tell which user this is: " + Messages.reason(e), e);
        }
    }

    /** Compares ids, so it needs no entry for root in the user database. */
    public static boolean isRoot(UserPrincipal user) throws IOException {
        return user.equals(
                FileSystems.getDefault().getUserPrincipalLookupService().lookupPrincipalByName("0"));
    }
}
