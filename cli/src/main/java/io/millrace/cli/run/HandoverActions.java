package io.millrace.cli.run;

import io.millrace.ports.Dataplane;
import io.millrace.ports.LivePort;

/** What a handover between two processes does to the dataplane and its links. */
record HandoverActions(Dataplane dataplane, LivePorts links) {
    /** Pauses and stops receiving, so that packets queue up in the new process instead of being lost in this one. */
    void stop() {
        dataplane.pause();
        links.forEachLink(LivePort::stepAside);
    }

    /** Forwards again, after the new process has failed to take over. */
    void resume() {
        links.forEachLink(LivePort::stepIn);
        dataplane.resume();
    }

    /**
     * Called when the old process stops. Both processes received the packets queued so far, and the old one forwarded
     * them.
     */
    void discardDuplicates() {
        dataplane.discard();
    }
}
