package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Committer;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.slowpath.SlowPath;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.parser.internal.Packet;

/**
 * Revalidates connections while the {@link HitAdmitter} admits their packets. After a reload most are kept as they are, which affects no
 * other packet, so the run goes on. Any other outcome waits until the packets before its own have been forwarded.
 */
public final class Revalidator {
    private static final int NOBODY = -1;

    /** The packets of the burst in hand whose connections were kept, a bit each. */
    long kept;

    private final SlowPath slowPath;
    private final Committer committer;
    private final Forwarder forwarder;
    private final Upcall upcall;

    /** The packet whose outcome is waiting. */
    private int waiting = NOBODY;

    /** The upcall is its own, since other packets may take the slow path while an outcome waits. */
    public Revalidator(SlowPath slowPath, Committer committer, Forwarder forwarder, Upcall upcall) {
        this.slowPath = slowPath;
        this.committer = committer;
        this.forwarder = forwarder;
        this.upcall = upcall;
    }

    void beginBurst() {
        kept = 0;
    }

    /** An outcome is left over if the burst threw, or if another worker revalidated its connection and its packet was a hit. */
    void endBurst() {
        waiting = NOBODY;
        upcall.outcome.evaluation.reservations.release();
    }

    /** For a packet that found a flow, and is no SYN, FIN or RST. Returns whether its connection was stale, and is now current. */
    boolean keep(int packet, Connections table, int slot) {
        if (waiting != NOBODY || !slowPath.decideIfStale(upcall.outcome, table, slot)) {
            return false;
        }
        if (upcall.outcome.evaluation.reservations.isPutOff()) {
            upcall.outcome.evaluation.reservations.release();
            return false; // the slow path decides it again, in its turn
        }
        if (upcall.outcome.kind != Outcome.Kind.KEEP) {
            waiting = packet;
            return false;
        }
        commit();
        kept |= 1L << packet;
        return true;
    }

    boolean isWaiting(int packet) {
        return waiting == packet;
    }

    /** Commits the outcome that waits. Returns its packet's result, or 0 if that is yet to be decided. */
    int finish(Packet packet, int ingress) {
        waiting = NOBODY;
        return commit()
                ? forwarder.act(upcall.begin(packet, ingress, null, null).relate(Upcall.Relation.MEMBER))
                : 0;
    }

    private boolean commit() {
        try {
            return committer.commitChange(upcall.outcome);
        } finally {
            upcall.outcome.evaluation.reservations.release();
        }
    }
}
