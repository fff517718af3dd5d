package io.millrace.engine;

import io.millrace.engine.internal.judge.Judgement;
import io.millrace.parser.DropReason;
import io.millrace.vm.Program;

/**
 * A connection's first packet as the previous layer left it, and what a {@link Layer} may ask for. It shows the
 * outermost header group. It belongs to the worker, and is valid only during {@link Layer#decide}: later, or on another
 * thread, its methods throw {@link IllegalStateException}.
 *
 * <p>After {@link #drop}, {@link #reject} or {@link #punt}, no later layer is asked. Only the methods that return an
 * object allocate.
 */
public sealed interface Decision permits Judgement {
    /** What a number reads as when the packet has no such field. */
    int ABSENT = -1;

    /** The port whose policy this is. */
    Port port();

    /** True from the port toward the uplink. */
    boolean isOutbound();

    /** Whether the answer is only for an explanation or a preview. A layer with state of its own should then leave it be. */
    boolean isDryRun();

    /** False for a frame such as ARP, which has no source or destination. */
    boolean hasIp();

    /** 4 or 6. */
    int ipVersion();

    /** The upper-layer protocol. */
    int protocol();

    /**
     * The source; its port is an echo request's id, or 0 where there is none.
     *
     * @throws IllegalStateException if the frame is not IP
     */
    Endpoint source();

    /**
     * The destination; its port is an echo reply's id, or 0 where there is none.
     *
     * @throws IllegalStateException if the frame is not IP
     */
    Endpoint destination();

    /** For TCP, UDP and SCTP. */
    int srcPort();

    /** For TCP, UDP and SCTP. */
    int dstPort();

    /** The outermost tag's id. */
    int vlan();

    /** Whether the packet fits a match. A field of it that flows do not tell apart is then checked on every packet. */
    boolean matches(Match match);

    /** Drops the packet as {@link DropReason#DENIED}. It makes no connection. */
    void drop();

    /** Drops the packet, and answers it with a RST or an ICMP error. */
    void reject();

    /** Hands the packet to the {@link ExceptionQueue}, for a controller to {@link Worker#install}. */
    void punt();

    /**
     * Rewrites the source address, and restores it in replies.
     *
     * @throws IllegalArgumentException if it is not of the packet's family
     */
    void setSource(Address address);

    /** As the other form, with the port too, or an echo request's id, if the packet has one. */
    void setSource(Endpoint endpoint);

    /**
     * Rewrites the destination address, and restores it in replies.
     *
     * @throws IllegalArgumentException if it is not of the packet's family
     */
    void setDestination(Address address);

    /** As the other form, with the port too, if the packet has one. */
    void setDestination(Endpoint endpoint);

    /**
     * Runs microcode on the connection: one program on packets that travel as this one does, the other on replies.
     * Replies are expected to be addressed to this packet as {@code request} leaves it. Reuse the same programs for many
     * connections: each new pair is composed and cached.
     *
     * @throws IllegalArgumentException if either uses operands or {@code call}
     */
    void run(Program request, Program reply);
}
