package io.millrace.cli.run;

import io.millrace.ports.Dataplane;

/** A dataplane and its links, as a handover stops and starts them. */
record HandoverActions(Dataplane dataplane, LivePorts links) {
    /** From now on packets gather at the successor, instead of being lost here. */
    void stop() {
        dataplane.pause();
        links.forEach((port, link) -> link.stepAside());
    }

    /** After a takeover that failed. */
    void resume() {
        links.forEach((port, link) -> link.stepIn());
        dataplane.resume();
    }

    /** For the moment when a predecessor stops: both processes have seen what came before, and it forwarded that. */
    void discardDuplicates() {
        dataplane.discard();
    }
}
