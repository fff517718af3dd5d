package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.Datagrams;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.engine.internal.worker.SlowPath.Kinship;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;

/** The door of the slow path. Sends parsed packets in, round again if they turn, and holds early fragments. */
final class Dispatcher implements Sorter.Handler {

    /** How often to look for a first fragment that another worker has seen. */
    private static final long RECHECK_NANOS = 50_000_000;

    private final Lane lane;
    private final SlowPath slowPath;
    private final Forwarder forwarder;
    private final Outbox outbox;
    private final Sorter sorter;
    private final EarlyFragments earlyFragments;
    private long fragmentsDue = Long.MAX_VALUE;

    Dispatcher(Lane lane, SlowPath slowPath, Forwarder forwarder, Outbox outbox) {
        this.lane = lane;
        this.slowPath = slowPath;
        this.forwarder = forwarder;
        this.outbox = outbox;
        sorter = new Sorter(lane, this);
        earlyFragments = new EarlyFragments(lane.tally);
    }

    /** Whether a parsed packet is found by its own key. */
    static boolean hasOwnKey(Packet packet) {
        if (packet.status.isMalformed()) {
            return false;
        }
        Group inner = packet.innermost();
        return inner.ipVersion != 0
                && !inner.isFragment()
                && !inner.isIcmpError()
                && !inner.has(Tuple.DISCOVERY)
                && Tuple.evasion(packet.groups, packet.depth) == null;
    }

    /** The result for a parsed packet, once it has gone round if it must. */
    int dispatch(Packet packet, int ingress, int knownSlot) {
        return turnRound(packet, sort(packet, ingress, knownSlot));
    }

    /** For a packet that {@link #install} refused. A later fragment or an ICMP error may yet follow a connection. */
    int dispatchRefused(Packet packet, int ingress, int refusal) {
        if (refusal != dropped(DropReason.NO_CONNECTION)) {
            return refusal;
        }
        Layer standIn = forwarder.standIn;
        forwarder.standIn = decision -> Judgement.of(decision).drop(DropReason.NO_CONNECTION);
        int result = dispatch(packet, ingress, NONE);
        forwarder.standIn = standIn;
        return result;
    }

    /** A packet turns at most once: the connection that it meets coming in leads to a port. */
    int turnRound(Packet packet, int result) {
        if (!Descriptor.isForwarded(result) || (result & Plan.TURNED) == 0) {
            return result;
        }
        boolean hit = slowPath.hit;
        packet.parse();
        int second = sort(packet, Descriptor.egressOf(result), NONE);
        slowPath.hit &= hit;
        return second;
    }

    /** The result for a RST or an error of our own making, as it comes in again. */
    int turnGenerated(Packet packet, int ingress) {
        packet.parse();
        return hasOwnKey(packet)
                ? sorter.byKey(packet, ingress, Kinship.GENERATED, NONE)
                : dispatch(packet, ingress, NONE);
    }

    /** The new connection's slot, or a result negated. */
    int install(Packet packet, int ingress, Layer layer) {
        if (packet.status.isMalformed()) {
            return -Sorter.malformed(packet);
        }
        Group inner = packet.innermost();
        if (inner.ipVersion == 0 || inner.fragmentOffset != 0 || inner.isIcmpError() || inner.has(Tuple.DISCOVERY)) {
            return -dropped(DropReason.NO_CONNECTION);
        }
        Keys.write(packet.groups, packet.depth, ingress, slowPath.key());
        return slowPath.install(packet, ingress, layer);
    }

    long nextDeadline() {
        return fragmentsDue;
    }

    /** Sends on the held fragments whose first has come, and drops those that have waited too long. */
    int releaseFragments() {
        if (lane.now < fragmentsDue) {
            return 0;
        }
        int held = earlyFragments.size();
        for (int i = 0; i < held; i++) {
            Packet packet = earlyFragments.take();
            packet.parse();
            int ingress = earlyFragments.ingress();
            if (lane.datagrams.recall(packet, ingress, lane.now)) {
                lane.datagrams.addRecalled(packet);
                outbox.deliver(packet, ingress, sorter.byKey(packet, ingress, Kinship.FRAGMENT, NONE));
            } else if (lane.now >= IdleLimits.after(earlyFragments.heldSince(), Datagrams.LIFETIME_NANOS)) {
                lane.accounts.settleLate(packet, ingress, dropped(DropReason.FRAGMENT_TIMEOUT));
            } else {
                earlyFragments.putBack();
            }
        }
        fragmentsDue = earlyFragments.size() == 0 ? Long.MAX_VALUE : IdleLimits.after(lane.now, RECHECK_NANOS);
        return held - earlyFragments.size();
    }

    void recheckFragments() {
        fragmentsDue = earlyFragments.size() > 0 ? lane.now : fragmentsDue;
    }

    int heldFragments() {
        return earlyFragments.size();
    }

    void forgetFragments() {
        earlyFragments.clear();
        fragmentsDue = Long.MAX_VALUE;
    }

    /** The result for a mirror's copy, which joins no connection. */
    int mirror(Packet packet, int port) {
        return packet.parse().isMalformed() ? Sorter.malformed(packet) : forwarder.alone(packet, port);
    }

    @Override
    public long key() {
        return slowPath.key();
    }

    @Override
    public int handle(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        return slowPath.handle(packet, ingress, kinship, knownSlot);
    }

    @Override
    public int alone(Packet packet, int ingress) {
        return forwarder.alone(packet, ingress);
    }

    @Override
    public int find() {
        return slowPath.find();
    }

    @Override
    public void noteFragment(Packet packet, int ingress) {
        if (packet.innermost().fragmentOffset == 0) {
            lane.datagrams.remember(packet, ingress, lane.now);
            recheckFragments();
        } else {
            lane.datagrams.addRecalled(packet);
        }
    }

    @Override
    public int holdFragment(Packet packet, int ingress) {
        if (!earlyFragments.hold(packet, ingress, lane.now)) {
            return dropped(DropReason.BUFFER_FULL);
        }
        fragmentsDue = Math.min(fragmentsDue, IdleLimits.after(lane.now, RECHECK_NANOS));
        return Descriptor.HELD;
    }

    private int sort(Packet packet, int ingress, int knownSlot) {
        slowPath.hit = false;
        return sorter.sort(packet, ingress, knownSlot);
    }
}
