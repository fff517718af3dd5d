package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.nio.file.Path;

/** Names a file or stream that is being read, and builds the exceptions that say what is wrong with it. */
record Source(String name, String remedy) {
    static final Source STREAM = new Source("the migration stream", "export the port again");

    private static final String REPAIR =
            "'millrace run' or ConnectionStore's open() restores what is whole, once no process has the directory";

    /** The cause of each exception that reports damaged content, as opposed to a newer format or an I/O failure. */
    private static final class Damage extends Exception {
        private static final long serialVersionUID = 1;

        Damage(String finding) {
            super(finding, null, false, false);
        }
    }

    static Source of(Path file) {
        return new Source(file.toString(), REPAIR);
    }

    /**
     * Returns an exception's description of the damage, without the remedy.
     *
     * @throws StateException the given exception, if it reports something other than damage
     */
    static String findingOf(StateException refusal) throws StateException {
        if (refusal.getCause() instanceof Damage damage) {
            return String.valueOf(damage.getMessage());
        }
        throw refusal;
    }

    StateException missing() {
        return refusal("is missing");
    }

    StateException empty() {
        return refusal("is empty");
    }

    StateException cut() {
        return refusal("is cut short");
    }

    StateException foreign() {
        return refusal("is not in Millrace's format");
    }

    StateException corrupt(String evidence) {
        return refusal("is corrupt: " + evidence);
    }

    StateException unreadable(IOException cause) {
        return refusal("cannot be read: " + cause.getMessage());
    }

    StateException newer(long format) {
        return new StateException("%s has format %s, newer than this release's %s; use the Millrace that wrote it"
                .formatted(name, format, Format.VERSION));
    }

    private StateException refusal(String cause) {
        return new StateException(name + " " + cause + "; " + remedy, new Damage(name + " " + cause));
    }
}
