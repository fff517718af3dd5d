package io.millrace.engine;

import io.millrace.engine.internal.datapath.ExceptionEntry;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.tcp.TcpState;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** One packet of the {@link ExceptionQueue}, as it arrived. Valid only while the handler has it. */
public sealed interface ExceptionPacket permits ExceptionEntry {
    /** More may be added. */
    enum Kind {
        /** A layer punted it, unchanged. It has gone nowhere else, and is for {@link Worker#resend}. */
        PUNTED,
        /** Microcode punted it, with the edits made so far. Resending it would only repeat them, and punt it again. */
        PUNTED_BY_PROGRAM,
        /** A copy of a SYN, FIN or RST, whose original went on its way. */
        TCP_COPY
    }

    Kind kind();

    Port ingress();

    Link link();

    long timeNanos();

    /** The whole packet, with the tag of {@link Engine.Builder#exceptionVlan} if there is one. Only for reading. */
    DirectBuffer frame();

    /**
     * Adds a copy, with its port and with headroom, to a burst, and returns its index.
     *
     * @throws IllegalStateException if the burst is full
     */
    int addTo(Burst burst);

    /** What a layer gave {@link Decision#setUserData} before the punt, or what the packet's connection has; else 0. */
    long userData();

    /** For a TCP copy, the connection's {@link Connection#handle}; else 0. */
    long connectionHandle();

    /** For a TCP copy, the state after this segment; else null. */
    @Nullable
    TcpState tcpState();

    /** For a TCP copy, the next sequence number expected of the segment's sender, unsigned. */
    long senderNextSeq();

    /** The same for the segment's receiver, if it has sent anything. */
    long receiverNextSeq();
}
