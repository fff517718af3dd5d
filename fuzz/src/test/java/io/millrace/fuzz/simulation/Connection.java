package io.millrace.fuzz.simulation;

import io.millrace.engine.Timeouts;
import io.millrace.tcp.TcpState;

/** A connection of the reference. Its TCP states are right for the orderly segments of a {@link Call}, and no others. */
final class Connection {
    final Tuple request;
    final boolean outbound;
    /** Its requests, as they leave. */
    Tuple leaving;
    /** The rules that last judged it. */
    Rules rules;

    TcpState state;
    boolean sawHandshake;
    long lastSeen;
    boolean confirmed;

    private boolean answered;
    private long requests;
    private long replies;
    private boolean callerFinished;
    private boolean calledFinished;

    /** What the engine must say of a connection. */
    record Summary(Tuple request, Tuple leaving, long requests, long replies, long lastSeen, TcpState state) {}

    Connection(Tuple request, boolean outbound, Rules rules) {
        this.request = request;
        this.outbound = outbound;
        this.rules = rules;
    }

    void note(Packet packet, boolean isRequest, long now) {
        lastSeen = now;
        requests += isRequest ? 1 : 0;
        replies += isRequest ? 0 : 1;
        if (packet.stray()) {
            return;
        }
        answered |= !isRequest;
        if (request.protocol() != Tuple.TCP) {
            confirmed |= answered && isRequest;
            return;
        }
        callerFinished |= isRequest && packet.has(Packet.FIN);
        calledFinished |= !isRequest && packet.has(Packet.FIN);
        sawHandshake |= state == TcpState.SYN_RECEIVED && !packet.has(Packet.SYN);
        if (callerFinished && calledFinished) {
            state = TcpState.CLOSED;
        } else if (packet.has(Packet.RST)) {
            state = TcpState.RESET;
        } else if (packet.has(Packet.SYN)) {
            state = isRequest && state != TcpState.SYN_RECEIVED ? TcpState.SYN_SENT : TcpState.SYN_RECEIVED;
        } else {
            state = callerFinished || calledFinished ? TcpState.HALF_CLOSED : TcpState.ESTABLISHED;
            confirmed |= answered && isRequest;
        }
    }

    /** Saved state has the numbers of its packets, and not their order. */
    void forgetOrder() {
        confirmed = requests > 1 && replies > 0 && state != TcpState.SYN_SENT && state != TcpState.SYN_RECEIVED;
    }

    boolean isUnconfirmed() {
        return !confirmed && !isClosed();
    }

    boolean isClosed() {
        return state == TcpState.CLOSED || state == TcpState.RESET;
    }

    boolean isOver(Timeouts timeouts, long now) {
        var timeout = state == null
                ? (request.protocol() == Tuple.ECHO ? timeouts.icmp() : timeouts.udp())
                : switch (state) {
                    case SYN_SENT, SYN_RECEIVED -> timeouts.tcpOpening();
                    case ESTABLISHED, HALF_CLOSED -> answered ? timeouts.tcpEstablished() : timeouts.tcpOpening();
                    case CLOSED, RESET -> timeouts.tcpClosing();
                };
        return now - lastSeen > timeout.toNanos();
    }

    Summary summary() {
        return new Summary(request, leaving, requests, replies, lastSeen, state);
    }
}
