package io.millrace.cli.run;

import io.millrace.ports.Dataplane;
import io.millrace.ports.LivePort;

/**
 * Lets a paused dataplane run while two things hold: this process has the interfaces, and not another on this machine; and
 * it is the active side, if it is one of a pair. Any thread may call it.
 */
final class ForwardingSwitch {
    private final Dataplane dataplane;
    private final LivePorts links;
    private boolean owner;
    private boolean active;

    /** Whether the links have queued packets while the other side of the pair forwarded. */
    private boolean stale;

    ForwardingSwitch(Dataplane dataplane, LivePorts links) {
        this.dataplane = dataplane;
        this.links = links;
    }

    synchronized void own() {
        owner = true;
        apply();
    }

    synchronized void setActive(boolean wanted) {
        active = wanted;
        apply();
    }

    /** Pauses and stops receiving, so that packets queue up in a new process instead of being lost in this one. */
    synchronized void stepAside() {
        owner = false;
        dataplane.pause();
        links.forEachLink(LivePort::stepAside);
    }

    /** After the new process has failed to take over. */
    synchronized void stepIn() {
        links.forEachLink(LivePort::stepIn);
        own();
    }

    /**
     * Called when the old process stops. Both processes received the packets queued so far, and the old one forwarded
     * them.
     */
    void discardDuplicates() {
        dataplane.discard();
        links.awaitHandovers();
    }

    void announce() {
        dataplane.announce();
    }

    private void apply() {
        if (!owner || !active) {
            dataplane.pause();
            stale |= owner;
            return;
        }
        if (stale) {
            dataplane.discard();
            stale = false;
        }
        dataplane.resume();
    }
}
