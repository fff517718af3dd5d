package io.millrace.engine.internal.persist;

import io.millrace.tcp.internal.TcpImage;
import java.nio.ByteBuffer;

/**
 * A connection's TCP state as bytes: its flags, the initiator and the responder.
 *
 * <pre>
 *  party:  0       1               2       3        5             9          13            17        21
 *          | flags | offered scale | scale | window | initial seq | next seq | highest ack | granted |
 * </pre>
 */
final class TcpCodec {
    private static final int RESET = 1;
    private static final int UNENFORCED = 2;
    private static final int INITIATOR_IS_SERVER = 4;

    private static final int SENT_SYN = 1;
    private static final int SYN_ACKED = 2;
    private static final int SENT_FIN = 4;
    private static final int CLIENT = 8;
    private static final int HAS_SENT = 16;
    private static final int HAS_ACKED = 32;
    private static final int STEADY = 64;

    private static final int NO_SCALE = 0xff;

    private TcpCodec() {}

    static void write(TcpImage tcp, ByteBuffer out) {
        out.put((byte) ((tcp.reset ? RESET : 0)
                | (tcp.unenforced ? UNENFORCED : 0)
                | (tcp.initiatorIsServer ? INITIATOR_IS_SERVER : 0)));
        write(tcp.initiator, out);
        write(tcp.responder, out);
    }

    static void read(ByteBuffer in, TcpImage tcp) {
        int flags = Fields.atMost(Fields.u8(in), 2 * INITIATOR_IS_SERVER - 1);
        tcp.reset = (flags & RESET) != 0;
        tcp.unenforced = (flags & UNENFORCED) != 0;
        tcp.initiatorIsServer = (flags & INITIATOR_IS_SERVER) != 0;
        // The caller sets this, because only it knows whether traffic went on after the record was written.
        tcp.outdated = false;
        read(in, tcp.initiator);
        read(in, tcp.responder);
    }

    private static void write(TcpImage.Party party, ByteBuffer out) {
        out.put((byte) ((party.sentSyn ? SENT_SYN : 0)
                | (party.synAcked ? SYN_ACKED : 0)
                | (party.sentFin ? SENT_FIN : 0)
                | (party.client ? CLIENT : 0)
                | (party.hasSent ? HAS_SENT : 0)
                | (party.hasAcked ? HAS_ACKED : 0)
                | (party.steady ? STEADY : 0)));
        out.put((byte) (party.offeredScale == TcpImage.NO_SCALE ? NO_SCALE : party.offeredScale));
        out.put((byte) party.scale).putShort((short) party.largestWindow);
        out.putInt(party.initialSeq).putInt(party.nextSeq);
        out.putInt(party.highestAck).putInt(party.granted);
    }

    private static void read(ByteBuffer in, TcpImage.Party party) {
        int flags = Fields.atMost(Fields.u8(in), 2 * STEADY - 1);
        party.sentSyn = (flags & SENT_SYN) != 0;
        party.synAcked = (flags & SYN_ACKED) != 0;
        party.sentFin = (flags & SENT_FIN) != 0;
        party.client = (flags & CLIENT) != 0;
        party.hasSent = (flags & HAS_SENT) != 0;
        party.hasAcked = (flags & HAS_ACKED) != 0;
        party.steady = (flags & STEADY) != 0;
        int offeredScale = Fields.u8(in);
        party.offeredScale = offeredScale == NO_SCALE ? TcpImage.NO_SCALE : offeredScale;
        party.scale = Fields.u8(in);
        party.largestWindow = Fields.u16(in);
        party.initialSeq = in.getInt();
        party.nextSeq = in.getInt();
        party.highestAck = in.getInt();
        party.granted = in.getInt();
    }
}
