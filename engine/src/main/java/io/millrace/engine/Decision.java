package io.millrace.engine;

import io.millrace.engine.internal.slowpath.LayerDecision;
import io.millrace.parser.DropReason;
import io.millrace.vm.Program;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A connection's first packet as the previous layer left it, and what a {@link Layer} may ask for. As {@link Headers} it shows
 * the outermost group. It belongs to the worker, and is valid only during {@link Layer#decide}: later, or on another thread,
 * its methods throw {@link IllegalStateException}.
 *
 * <p>After {@link #drop}, {@link #reject} or {@link #punt}, no later layer is asked and further requests are ignored. If a layer
 * throws, the packet is dropped as {@code LAYER_FAILED} and all that was reserved for it is given back. Nothing here allocates.
 */
public sealed interface Decision extends Headers permits LayerDecision {
    /** The same as {@link Headers#ABSENT}. */
    int ABSENT = Headers.ABSENT;

    /** How deep calls of {@link #ask} may lie within each other. */
    int MAX_NESTING = 4;

    // What is being decided.

    /** The port whose policy this is. */
    Port port();

    /** The policy that is being applied, which the port may just have replaced. */
    PortPolicy policy();

    /** Which of that policy's layers is being asked, from 0. */
    int position();

    /** True from the port toward the uplink. */
    boolean isOutbound();

    /** Whether the packet, as it now is, passes between two ports or hairpins, and so never crosses the uplink. */
    boolean isLocal();

    /** Whether the packet is a mirror's copy. */
    boolean isMirrored();

    /** False for a packet that is decided alone, such as ARP or a stray ICMP error. No state can be kept for it. */
    boolean makesConnection();

    /** Whether the answer will not be acted on, as for an explanation. A layer with state of its own should then leave it be. */
    boolean isDryRun();

    /**
     * Whether the layers' answers are being recorded, for an explanation or a capture. It must not change the answer.
     */
    boolean isTraced();

    /**
     * Whether the headers are those stored from an existing connection's first packet, because policy changed or it is being
     * restored. Its tunnel's outer addresses and id may be out of date by now, so find it by its {@link #userData}.
     */
    boolean isRevalidation();

    /** The outermost group before any layer translated it: as it arrived, left a tunnel, or was added by one. */
    Headers arrived();

    /** If the connection exists, its innermost group as it has been leaving, which shows what was decided before; else null. */
    @Nullable
    Headers previous();

    /** For an ICMP error that belongs to no connection, the packet that it quotes; else null. */
    @Nullable
    Headers quote();

    /** The MTU that such an error reports, if it is a "too big"; else {@link #ABSENT}. */
    int reportedMtu();

    /** The time that the worker was last given. */
    long nowNanos();

    /** What {@link #setUserData} last gave this packet or its connection; at first 0. */
    long userData();

    // Verdicts.

    /** Drops the packet as {@link DropReason#DENIED}. It makes no connection. */
    void drop();

    /** Drops the packet for one of the engine's reasons. */
    void drop(DropReason reason);

    /**
     * Drops the packet as {@link DropReason#DENIED}, and counts and explains it under a name of the layer's own.
     *
     * @throws IllegalArgumentException if the name is blank or over 64 characters, or the port has had 256 others
     */
    void drop(String reason);

    /** Drops the packet, and answers it with a RST or an ICMP error. */
    void reject();

    /**
     * Drops an IP packet as {@link DropReason#ANSWERED}, and sends its sender what the step's request program makes of
     * it. The answer goes back through the steps so far, as a reply would, and is limited as an ICMP error is.
     *
     * @throws IllegalArgumentException if the step has operands or an action
     */
    void answer(Step step);

    /** Hands the packet to the {@link ExceptionQueue}, for a controller to {@link Worker#install}. */
    void punt();

    /** What may lift a drop before the port's last layer has been asked. */
    enum Unless {
        /** Another layer changes the destination. */
        REDIRECTED,
        /** Another layer changes the destination, or calls {@link #allow}. */
        ALLOWED,
        /** Another layer changes the source address. */
        TRANSLATED
    }

    /** Drops the packet unless the port's other layers deal with it, so that their order does not matter. */
    void dropUnless(Unless lifted, DropReason reason);

    /** Says that a rule lets the packet in on purpose. */
    void allow();

    /** Says that this layer is a filter. Source-routed packets and overlapping fragments, which could evade it, are then dropped. */
    void filter();

    /** Says which of its so many rules the layer goes by, from 0, for metrics and explanations. */
    void noteRule(int index, int count);

    // What is done to each packet.

    /**
     * Rewrites the source address, and restores it in replies.
     *
     * @throws IllegalArgumentException if it is not of the packet's family
     */
    void setSource(Address address);

    /** As the other form, with the port too, or an echo request's id, if the packet has one. */
    void setSource(Endpoint endpoint);

    /** As the other forms, with the halves of an address of the packet's family, and a port or {@link #ABSENT}. */
    void setSource(long high, long low, int port);

    /**
     * Rewrites the destination address, and restores it in replies.
     *
     * @throws IllegalArgumentException if it is not of the packet's family
     */
    void setDestination(Address address);

    /** As the other form, with the port too, if the packet has one. */
    void setDestination(Endpoint endpoint);

    /** As the other forms, with the halves of an address of the packet's family, and a port or {@link #ABSENT}. */
    void setDestination(long high, long low, int port);

    /**
     * Leases an outside address and port for the packet's source, for as long as the connection lasts, and rewrites the source to
     * them. If none is free, the packet is rejected. A connection has at most two leases.
     *
     * @throws IllegalArgumentException unless the packet is of the pool's family and {@link #hasSourcePort}
     */
    void translateSource(NatPool pool);

    /**
     * Has a later {@link #translateSource} give the packet this address, if its pool has that, and leave its port alone.
     * Nothing is leased, so the port must be one that the caller {@linkplain Traits#forwarding forwards} to the sender.
     * Any rewrite of the source cancels it.
     */
    void preferSource(Address forwarded);

    /**
     * Sends a TCP, UDP or SCTP packet to the inside endpoint for which this port has leased its destination, whoever it
     * is from. The connection shares that lease. It returns false, and does nothing, if there is no such lease, or the
     * pool's filtering is not {@linkplain NatPool.Filtering#ENDPOINT_INDEPENDENT endpoint-independent}.
     */
    boolean translateDestination(NatPool pool);

    /**
     * Runs microcode on the connection: one program on packets that travel as this one does, the other on replies. Replies are
     * expected to be addressed to this packet as {@code request} leaves it. Reuse the same programs for many connections, and
     * give what differs as {@link #operands}.
     *
     * @throws IllegalArgumentException if either uses operands or {@code call}
     */
    void run(Program request, Program reply);

    /** As the other form, for a step that needs no operands. */
    void run(Step step);

    /** Begins the values that this connection gives to a shared program. It forgets any that were begun and not run. */
    Operands operands();

    /**
     * Copies both directions of the connection to a port, as the {@code Mirror} layer does.
     *
     * @throws IllegalArgumentException if the port is another engine's
     */
    void mirror(Port to);

    // Where it goes.

    /**
     * Chooses where the packet leaves, after this port's layers. Another port's layers are crossed inward first. The uplink, or
     * this port, has none to cross.
     *
     * @throws IllegalArgumentException if the port is another engine's
     * @throws IllegalStateException if the packet has come from another port's layers
     */
    void forwardTo(Port egress);

    /** Makes an outbound packet come in again once it has crossed the layers. */
    void hairpin();

    /** As the other form. If it still has its own source by then, it gets one of this pool, so that replies come back this way. */
    void hairpin(NatPool pool);

    /**
     * Says that replies come with this id in their outermost tunnel, as GTP-U's do. Otherwise they are expected with the id
     * that requests leave with, and one with another id joins the connection only if the layers would let it open one and
     * give it the connection's {@linkplain #setUserData user data}. If that is 0, they must also answer it with the very programs
     * and operands that requests get, so that another tenant cannot join. The same goes for a request whose id changes.
     *
     * @throws IllegalArgumentException unless it is 0 to 2^32 - 1
     */
    void expectRepliesInTunnel(long id);

    /**
     * Says that replies take another path, as with direct server return. No packet is then taken for one. {@link #previous} and
     * {@link Connection} then show its endpoints untranslated, so keep a choice that must last in its user data.
     * TCP is tracked {@linkplain PortPolicy#oneWayTcp(boolean) one way}.
     */
    void expectNoReplies();

    // What is kept.

    /** Keeps eight bytes with the connection. They are shown wherever it is, and saved with it. */
    void setUserData(long value);

    /**
     * Says that the answer depends on the data that this key stands for, so that {@link Engine#revalidate} has the layers
     * asked again. A connection depends on at most three keys; with more it is dropped as {@code TOO_MANY_ACTIONS}.
     */
    void dependOn(long key);

    /** As the other form, for a table that revalidates its own keys. Depend on one before reading the table. */
    void dependOn(DependencyKeys table, long key);

    /**
     * As the other forms, for data that seldom changes. Call it before reading the data. A connection depends on at most
     * four revisions.
     */
    void dependOn(Revision revision);

    /** What this engine's layers keep under a name. */
    <S> S state(LayerState<S> state);

    // The other layers.

    /**
     * Asks some layers in this one's place, as a port asks its own: outward from first to last, inward from last to
     * first, and until one gives a verdict. To them, {@link #position} and {@link #portTraits} show the port as if they
     * stood there. The caller's own traits must include theirs.
     *
     * @param choice what explanations call these layers, by its {@code toString}
     * @throws IllegalStateException if such calls are nested more than {@link #MAX_NESTING} deep
     */
    void ask(Object choice, List<Layer> layers);

    /** Adds to the traits of the layer that is being asked. A layer begins by declaring its own, so that a lambda can wrap it. */
    void declare(Traits traits);

    /** The traits of the port's layers, by {@link #position}. */
    List<Traits> portTraits();

    /**
     * Says that this layer is a router's hop. False if a layer of the port that the packet came from has said so, and
     * spends its TTL: two ports of an engine are one router.
     */
    boolean claimHop();

    /**
     * Whether the packet is for the virtual endpoint of any port's {@link Traits.Service}, or for any port's forward.
     */
    boolean isForService();

    /** Whether the packet's source is one at which some port's {@linkplain Traits#forwarding forward} is called. */
    boolean isFromForward();

    /** Whether any port's service has a backend at an address. */
    boolean isBackend(Address address);

    /** Whether an earlier policy of this port had a backend at this address, of the packet's family, and port. */
    boolean wasBackend(int protocol, long high, long low, int port);
}
