package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.nio.file.Path;

/** A file or stream that is being read, and the words in which it is refused. */
record Source(String name, String remedy) {
    static final Source STREAM = new Source("the migration stream", "export the port again");

    static Source of(Path file) {
        return new Source(file.toString(), "put back a good copy of the directory, or move it away to start empty");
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

    StateException newer(long format) {
        return new StateException("%s has format %s, newer than this release's %s; use the Millrace that wrote it"
                .formatted(name, format, Format.VERSION));
    }

    private StateException refusal(String cause) {
        return new StateException(name + " " + cause + "; " + remedy);
    }
}
