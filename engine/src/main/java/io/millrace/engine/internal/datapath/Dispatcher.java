package io.millrace.engine.internal.datapath;

import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Committer;
import io.millrace.engine.internal.conntrack.Finder;
import io.millrace.engine.internal.conntrack.IdleLimits;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Outcome.Kind;
import io.millrace.engine.internal.fragment.Datagrams;
import io.millrace.engine.internal.observe.Count;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.slowpath.Demux;
import io.millrace.engine.internal.slowpath.SlowPath;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.engine.internal.slowpath.Upcall.Relation;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import org.jspecify.annotations.Nullable;

/** Takes an {@link Upcall} through the slow path: sort, decide, commit, act. It holds fragments that come ahead of their first. */
public final class Dispatcher {
    /** How often to look for a first fragment that another worker has seen. */
    private static final long RECHECK_NANOS = 50_000_000;

    private final Clock clock;
    private final Demux demux;
    private final SlowPath slowPath;
    private final Committer committer;
    private final Forwarder forwarder;
    private final Datagrams datagrams;
    private final Outbox outbox;
    private final WorkerCounters counters;
    private final EarlyFragments earlyFragments;
    private long fragmentsDue = Long.MAX_VALUE;

    public Dispatcher(
            Clock clock,
            Demux demux,
            SlowPath slowPath,
            Committer committer,
            Forwarder forwarder,
            Datagrams datagrams,
            Outbox outbox,
            WorkerCounters counters) {
        this.clock = clock;
        this.demux = demux;
        this.slowPath = slowPath;
        this.committer = committer;
        this.forwarder = forwarder;
        this.datagrams = datagrams;
        this.outbox = outbox;
        this.counters = counters;
        earlyFragments = new EarlyFragments(counters);
    }

    /** The packet's result, once it has hairpinned if it must. */
    int dispatch(Upcall upcall) {
        return hairpin(upcall, sortAndDecide(upcall));
    }

    /** A packet hairpins at most once: the connection that it meets coming in leads to a port. It is a hit only if both legs are. */
    int hairpin(Upcall upcall, int result) {
        if (!Descriptor.isForwarded(result) || (result & Plan.HAIRPIN) == 0) {
            return result;
        }
        Lookup first = upcall.lookup;
        upcall.packet.parse();
        int second = sortAndDecide(upcall.from(Descriptor.egressOf(result)));
        upcall.lookup = first == Lookup.L2 ? upcall.lookup : first;
        return second;
    }

    /** For a RST or an error of our own making, as it comes in again. */
    int dispatchGenerated(Upcall upcall) {
        if (!Demux.hasOwnKey(upcall.packet)) {
            return dispatch(upcall);
        }
        upcall.relate(Relation.GENERATED);
        return decide(upcall);
    }

    /** For a mirror's copy, which joins no connection. */
    int dispatchMirrored(Upcall upcall) {
        upcall.relation = Relation.NONE;
        return upcall.packet.status.isMalformed() ? Demux.malformed(upcall.packet) : decide(upcall);
    }

    /** Returns 0 if the packet's connection now has this layer, and is the outcome's; otherwise a drop. */
    int install(Upcall upcall, Layer layer) {
        if (upcall.packet.status.isMalformed() || !Demux.mayOpen(upcall.packet.innermost())) {
            return upcall.packet.status.isMalformed()
                    ? Demux.malformed(upcall.packet)
                    : dropped(DropReason.NO_CONNECTION);
        }
        upcall.relate(Relation.MEMBER);
        Outcome outcome = upcall.outcome;
        if (!settle(upcall, layer)) {
            return dropped(DropReason.CONTENDED);
        }
        if (outcome.kind == Kind.OPEN) {
            counters.increment(Count.CONNECTIONS_CREATED);
            committer.announce(outcome);
        }
        if (outcome.result == Descriptor.PUNTED) {
            return dropped(DropReason.DENIED); // nobody is left to ask
        }
        return outcome.kind == Kind.REFUSE ? forwarder.act(upcall) : outcome.result;
    }

    private int sortAndDecide(Upcall upcall) {
        int result = demux.sort(upcall);
        if (upcall.tracksFragment) {
            noteFragment(upcall);
        }
        return result == 0 ? decide(upcall) : result == Descriptor.HELD ? holdFragment(upcall) : result;
    }

    private int decide(Upcall upcall) {
        return settle(upcall, null) ? forwarder.act(upcall) : dropped(DropReason.CONTENDED);
    }

    /** Decides and commits until the packet's fate is known. False if other workers kept getting in the way. */
    private boolean settle(Upcall upcall, @Nullable Layer installing) {
        try {
            for (int attempt = 0; attempt < Finder.MAX_ATTEMPTS; attempt++) {
                if (installing == null) {
                    slowPath.decide(upcall);
                } else {
                    slowPath.decideInstall(upcall, installing);
                }
                if (committer.commit(upcall.outcome, upcall.packet)) {
                    return true;
                }
            }
            return false;
        } finally {
            upcall.outcome.evaluation.reservations.release();
        }
    }

    private void noteFragment(Upcall upcall) {
        if (upcall.packet.innermost().fragmentOffset == 0) {
            upcall.outsideId = datagrams.remember(upcall.packet, upcall.ingress, clock.now);
            recheckFragments();
        } else {
            datagrams.addLater(upcall.packet, upcall.ingress, clock.now);
        }
    }

    private int holdFragment(Upcall upcall) {
        if (!earlyFragments.hold(upcall.packet, upcall.ingress, clock.now)) {
            return dropped(DropReason.BUFFER_FULL);
        }
        fragmentsDue = Math.min(fragmentsDue, IdleLimits.after(clock.now, RECHECK_NANOS));
        return Descriptor.HELD;
    }

    /** Sends on the held fragments whose first has come, and drops those that have waited too long. */
    int releaseFragments(Upcall upcall) {
        if (clock.now < fragmentsDue) {
            return 0;
        }
        int held = earlyFragments.size();
        for (int i = 0; i < held; i++) {
            Packet packet = earlyFragments.take();
            packet.parse();
            if (demux.recall(upcall.begin(packet, earlyFragments.ingress(), null, null))) {
                noteFragment(upcall);
                outbox.deliver(packet, upcall.ingress, decide(upcall));
            } else if (clock.now >= Datagrams.expiryFrom(earlyFragments.heldSince())) {
                outbox.deliver(packet, upcall.ingress, dropped(DropReason.FRAGMENT_TIMEOUT));
            } else {
                earlyFragments.putBack();
            }
        }
        fragmentsDue = earlyFragments.size() == 0 ? Long.MAX_VALUE : IdleLimits.after(clock.now, RECHECK_NANOS);
        return held - earlyFragments.size();
    }

    long nextDeadline() {
        return fragmentsDue;
    }

    void recheckFragments() {
        fragmentsDue = earlyFragments.size() > 0 ? clock.now : fragmentsDue;
    }

    int heldFragments() {
        return earlyFragments.size();
    }

    void forgetFragments() {
        earlyFragments.clear();
        fragmentsDue = Long.MAX_VALUE;
    }
}
