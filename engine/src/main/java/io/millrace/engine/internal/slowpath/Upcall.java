package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Reservations;
import io.millrace.engine.internal.fragment.Datagrams;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Packet;
import org.jspecify.annotations.Nullable;

/** One packet that the fast path could not forward, and what the slow path makes of it. Pooled. */
@SuppressWarnings("NullAway.Init") // set by begin
public final class Upcall {
    /** What a packet is to a connection. */
    public enum Relation {
        /** It belongs to none, and makes none. */
        NONE,
        /** It may open one. */
        MEMBER,
        /** A later fragment, which has been given its first one's ports. */
        FRAGMENT,
        /** A RST of our own making, which has nobody to tell once the connection is gone. */
        GENERATED,
        /** An ICMP error about one, which is translated and leaves no trace. */
        ERROR
    }

    // From the caller.
    public Packet packet;
    public int ingress;

    /** Where the burst's lookup found the packet's key, if it did. */
    public @Nullable Connections knownIn;

    public int knownSlot;

    /** Its {@link FrameShape}, if it has one, which lets compiled code edit it. */
    public int shape;

    /** For a packet that a controller resends: the layer that is asked in place of a punt. */
    public @Nullable Layer standIn;

    /** Where the layers' answers are noted, if anyone wants them. */
    public @Nullable Trace trace;

    // From the demultiplexer.
    public Relation relation;

    /** The key that finds its connection: its own, or for an error that of a reply to the packet that it quotes. */
    public final FlowKey key = new FlowKey();

    /** Whether it is a fragment whose datagram is known, or becomes known by it. */
    public boolean tracksFragment;

    /** The id that such a fragment gets if its source is rewritten. */
    public int outsideId;

    // From the slow path.
    public final Outcome outcome;

    /** What the table had for it. A flow that was ready for it counts as {@code L2}. */
    public Lookup lookup;

    public Upcall(Reservations reservations) {
        outcome = new Outcome(new Evaluation(reservations));
    }

    public Upcall begin(Packet parsed, int port, @Nullable Layer inPlaceOfPunt, @Nullable Trace answers) {
        packet = parsed;
        standIn = inPlaceOfPunt;
        trace = answers;
        return from(port);
    }

    /** For the same packet, as it comes in again after a hairpin. */
    public Upcall from(int port) {
        ingress = port;
        knownIn = null;
        shape = FrameShape.NONE;
        tracksFragment = false;
        lookup = Lookup.NONE;
        return this;
    }

    /** Gives the packet its own key. */
    public Upcall relate(Relation to) {
        relation = to;
        key.set(packet.groups, packet.depth, ingress);
        return this;
    }

    /** Readies the packet for a plan's program. A datagram's id is not its flow's affair, so no program can set it. */
    public void prepareFor(Plan plan) {
        if (tracksFragment && plan.rewritesSource && packet.depth == 1) {
            Datagrams.setId(packet, outsideId);
        }
        if (packet.innermost().fragmentOffset != 0) {
            packet.parse(); // a later fragment gives back the ports that it borrowed
        }
    }

    /** A packet may be looked up several times, and the first that is out of the ordinary is the one told. */
    void found(Lookup what) {
        lookup = lookup == Lookup.NONE || lookup == Lookup.L2 ? what : lookup;
    }
}
