package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Match;
import io.millrace.engine.internal.conntrack.Snapshot;
import io.millrace.engine.internal.match.MatchContext;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import org.jspecify.annotations.Nullable;

/** Shows a layer one header group of an evaluation, and notes what the layer's answer therefore depends on. */
public sealed class HeaderView implements Headers permits LayerDecision {
    // What it shows, if not the packet's group of that number.
    static final int ARRIVED = -1;
    static final int PREVIOUS = -2;
    static final int QUOTE = -3;

    final Draft draft;

    private final int shown;
    private final @Nullable HeaderView inner;
    private final Tuple reply = new Tuple();

    HeaderView(Draft draft, int shown) {
        this.draft = draft;
        this.shown = shown;
        inner = shown >= ARRIVED && shown < Packet.MAX_GROUPS - 1
                ? new HeaderView(draft, Math.max(shown, 0) + 1)
                : null;
    }

    /** The group, of which the caller reads these unkeyed fields of a {@link Rule}, and any others. */
    public final Tuple read(int unkeyedFields) {
        Tuple group = keyed();
        if (shown >= ARRIVED) {
            draft.read(Math.max(shown, 0), unkeyedFields);
        }
        return group;
    }

    /** What a match needs beside the group. A quote is of a packet that went the other way. */
    public final MatchContext context() {
        return shown == QUOTE ? draft.context.ofReply : draft.context;
    }

    /** The group, for its VLANs and its tunnel's type and id, which a key has of every group. */
    private Tuple keyed() {
        Draft current = draft.current();
        Tuple group = switch (shown) {
            case ARRIVED -> current.arrived();
            case PREVIOUS -> current.previous;
            case QUOTE -> current.quote;
            default -> shown < current.evaluation.leaving.depth ? current.evaluation.leaving.groups[shown] : null;
        };
        if (group == null) {
            throw new IllegalStateException("the packet has no such headers");
        }
        return group;
    }

    @Override
    public final boolean hasEthernet() {
        return keyed().hasEthernet;
    }

    @Override
    public final int vlan() {
        return keyed().vlans == 0 ? ABSENT : keyed().vlan(0);
    }

    @Override
    public final int vlanCount() {
        return keyed().vlanCount();
    }

    @Override
    public final int etherType() {
        return hasIp() ? (ipVersion() == 4 ? Wire.TYPE_IPV4 : Wire.TYPE_IPV6) : keyed().etherType;
    }

    @Override
    public final boolean hasIp() {
        return keyed().ipVersion != 0;
    }

    @Override
    public final int ipVersion() {
        return hasIp() ? read(0).ipVersion : ABSENT;
    }

    @Override
    public final int protocol() {
        return hasIp() ? read(0).proto : ABSENT;
    }

    @Override
    public final Endpoint source() {
        return Snapshot.endOf(requireIp(Rule.SRC_PORT), true);
    }

    @Override
    public final Endpoint destination() {
        return Snapshot.endOf(requireIp(0), false);
    }

    @Override
    public final long srcHigh() {
        return read(0).srcHigh;
    }

    @Override
    public final long srcLow() {
        return read(0).srcLow;
    }

    @Override
    public final long dstHigh() {
        return read(0).dstHigh;
    }

    @Override
    public final long dstLow() {
        return read(0).dstLow;
    }

    @Override
    public final int srcPort() {
        return Wire.hasPorts(protocol()) ? read(Rule.SRC_PORT).srcPort : ABSENT;
    }

    @Override
    public final int dstPort() {
        return Wire.hasPorts(protocol()) ? read(0).dstPort : ABSENT;
    }

    @Override
    public final boolean hasSourcePort() {
        return Rewrites.hasPort(read(0), true);
    }

    @Override
    public final int icmpType() {
        return read(Rule.ICMP_TYPE).icmpType;
    }

    @Override
    public final boolean isSyn() {
        return keyed().has(Tuple.CALLS);
    }

    @Override
    public final boolean isNeighbourDiscovery() {
        return keyed().has(Tuple.DISCOVERY);
    }

    @Override
    public final boolean hasBadChecksum() {
        return keyed().has(Tuple.CORRUPT);
    }

    @Override
    public final TunnelType tunnelType() {
        return keyed().tunnel;
    }

    @Override
    public final long tunnelId() {
        return keyed().isTunnel() ? keyed().tunnelId : ABSENT;
    }

    @Override
    public final boolean hasInner() {
        return inner != null && inner.shown < draft.current().evaluation.leaving.depth;
    }

    @Override
    public final Headers inner() {
        if (inner == null || !hasInner()) {
            throw new IllegalStateException("the packet has no inner headers; ask hasInner() first");
        }
        return inner;
    }

    @Override
    public final boolean matches(Match match) {
        Rule rule = Rule.of(match);
        return rule.matches(read(rule.unkeyedFields()), context());
    }

    /** A quote has no link header, so its reply has the error's tags. A reply's queue pair cannot be foreseen. */
    @Override
    public final boolean replyMatches(Match match) {
        Rule rule = Rule.of(match);
        reply.copyValues(read(rule.unkeyedFields()));
        reply.reverse();
        reply.vlans = shown == QUOTE ? draft.read(0, 0).vlans : reply.vlans;
        reply.roceQp = ABSENT;
        reply.icmpType = switch (reply.echo) {
            case Tuple.ECHO_REQUEST -> reply.ipVersion == 4 ? 8 : 128;
            case Tuple.ECHO_REPLY -> reply.ipVersion == 4 ? 0 : 129;
            default -> ABSENT;
        };
        return rule.matches(reply, shown == QUOTE ? draft.context : draft.context.ofReply);
    }

    final Tuple requireIp(int unkeyedFields) {
        if (!hasIp()) {
            throw new IllegalStateException("the frame is not IP; ask hasIp() first");
        }
        return read(unkeyedFields);
    }
}
