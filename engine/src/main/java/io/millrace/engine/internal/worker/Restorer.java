package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.engine.internal.saved.SavedConnection.REPLY;
import static io.millrace.engine.internal.saved.SavedConnection.REQUEST;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.saved.Refusal;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import org.jspecify.annotations.Nullable;

/** Opens a saved connection, judged as its first packet would be now. */
@SuppressWarnings("NullAway.Init") // the connection is set before the opener asks for its history
final class Restorer implements Opener.History {
    private static final int REFUSED = -1;

    /** A controller's layer cannot be saved. This stands in for it, and does for one that only let the packet pass. */
    private static final Layer PASS = decision -> {};

    Refusal refusal = Refusal.MALFORMED;

    private final Lane lane;
    private final Judge judge;
    private final Opener opener;
    private SavedConnection saved;

    Restorer(Lane lane, Opener opener) {
        this.lane = lane;
        this.opener = opener;
        judge = lane.judge;
    }

    /** The new connection's index, protected; or negative, with a {@link #refusal}. */
    int restore(SavedConnection connection) {
        saved = connection;
        if (!saved.isWellFormed()) {
            return refuse(Refusal.MALFORMED);
        }
        PortState ingress = lane.core.ports.find(saved.ingress);
        if (ingress == null) {
            return refuse(Refusal.NO_PORT);
        }
        if (isOver()) {
            return refuse(Refusal.EXPIRED);
        }
        boolean turned = saved.turned && ingress.id() != lane.core.ports.uplinkId;
        Layer standIn = saved.installed ? PASS : null;
        int ruling = judge.resume(saved, ingress.id() | (turned ? Plan.TURNED : 0), standIn);
        int index = ruling == PASSES ? open(standIn) : refuse(refusalFor(ruling));
        judge.leases.release();
        return index;
    }

    /** Whether the last connection judged leaves as it did when it was saved. */
    boolean wasUnchanged() {
        Tuple now = judge.outcome().innermost();
        Tuple before = saved.leaving;
        return now.ipVersion == before.ipVersion
                && (now.srcHigh ^ before.srcHigh | now.srcLow ^ before.srcLow) == 0
                && (now.dstHigh ^ before.dstHigh | now.dstLow ^ before.dstLow) == 0
                && (now.isTunnel() || now.srcPort == before.srcPort)
                && now.dstPort == before.dstPort;
    }

    /** A time in the future would keep it for as long as the other clock was ahead. */
    @Override
    public void writeTo(long connection) {
        ConnectionRecord.setCreated(connection, Math.min(saved.created, lane.now));
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            boolean reply = direction == REPLY;
            ConnectionRecord.setCounts(connection, reply, saved.packets[direction], saved.bytes[direction]);
            FlowRecord.setLastSeen(
                    lane.connections.flow(connection, reply), Math.min(saved.lastSeen[direction], lane.now));
        }
        FlowRecord.setAnswered(lane.connections.flow(connection, false), isAnswered() && !isConfirmed());
        if (saved.request.innermost().proto == Wire.TCP) {
            saved.tcp.writeTo(
                    ConnectionRecord.tcp(connection),
                    FlowRecord.tcpSide(lane.connections.flow(connection, false)),
                    FlowRecord.tcpSide(lane.connections.flow(connection, true)));
        }
    }

    /** The order of its packets is not saved, so their numbers decide. */
    @Override
    public boolean isConfirmed() {
        TcpState state = tcpState();
        return isAnswered()
                && saved.packets[REQUEST] > 1
                && state != TcpState.SYN_SENT
                && state != TcpState.SYN_RECEIVED;
    }

    private boolean isAnswered() {
        return saved.packets[REPLY] > 0;
    }

    private @Nullable TcpState tcpState() {
        return saved.request.innermost().proto == Wire.TCP ? saved.tcp.state() : null;
    }

    private boolean isOver() {
        boolean twoWay = saved.tcp.initiator.hasSent && saved.tcp.responder.hasSent;
        long timeout = lane.idleLimits.of(saved.request.innermost().proto, tcpState(), twoWay);
        return IdleLimits.after(Math.max(saved.lastSeen[REQUEST], saved.lastSeen[REPLY]), timeout) <= lane.now;
    }

    private int open(@Nullable Layer standIn) {
        if (judge.outcome().innermost().ipVersion == 0 || (saved.installed && !wasUnchanged())) {
            return refuse(Refusal.DENIED);
        }
        int slot = opener.resume(saved.request, lane.core.plans.of(judge.draft()), standIn, this);
        return slot >= 0
                ? FlowRecord.connection(lane.flows.record(slot))
                : refuse(slot == Opener.REFUSED ? Refusal.NO_ROOM : Refusal.EXISTS);
    }

    private Refusal refusalFor(int ruling) {
        if (judge.leases.foundTaken()) {
            return Refusal.NAT_PORT_TAKEN;
        }
        return ruling == Descriptor.dropped(DropReason.NAT_PORTS_EXHAUSTED) ? Refusal.NO_ROOM : Refusal.DENIED;
    }

    private int refuse(Refusal why) {
        refusal = why;
        return REFUSED;
    }
}
