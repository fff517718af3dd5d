package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.nio.file.Path;

/** A file or stream that is being read, and the words in which it is refused. */
record Source(String name, String remedy) {
    static final Source STREAM = new Source("the migration stream", "export the port again");

    private static final String REPAIR =
            "'millrace run' or ConnectionStore's open() restores what is whole, once no process has the directory";

    /** The cause of each refusal that is for what a file holds, and not for a newer format or the system's failure. */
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
     * What a refusal says of the damage, without the remedy.
     *
     * @throws StateException the refusal itself, if it is not for damage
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
