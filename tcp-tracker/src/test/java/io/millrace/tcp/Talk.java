package io.millrace.tcp;

import io.millrace.tcp.TcpTracker.Outcome;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** Two hosts that keep their own sequence numbers, with a tracker between them. */
final class Talk {
    static final int WINDOW = 8192;

    final Host client = new Host(true, 1000);
    final Host server = new Host(false, 500_000);

    private final TcpTracker tracker = new TcpTracker();
    private final UnsafeBuffer record = new UnsafeBuffer(new byte[TcpTracker.recordBytes()]);

    static Talk established() {
        return new Talk().open();
    }

    /** A shift of -1 makes no offer. */
    static Talk scaled(int clientShift, int serverShift) {
        var talk = new Talk();
        talk.client.send(talk.client.next("S").windowScale(clientShift));
        talk.server.send(talk.server.next("SA").windowScale(serverShift));
        talk.client.send("A");
        talk.server.send("A");
        return talk;
    }

    static byte[] sack(long left, long right) {
        return ByteBuffer.allocate(12)
                .putInt(0x0101_050a)
                .putInt((int) left)
                .putInt((int) right)
                .array();
    }

    Talk open() {
        client.send("S");
        server.send("SA");
        client.send("A");
        return this;
    }

    Talk close() {
        client.send("FA");
        server.send("FA");
        client.send("A");
        return this;
    }

    TcpState state() {
        return tracker.state(record, 0);
    }

    byte[] record() {
        return record.byteArray().clone();
    }

    final class Host {
        private final boolean forward;
        long seq;

        private Host(boolean forward, long seq) {
            this.forward = forward;
            this.seq = seq;
        }

        /** A segment at the next number, which is not used up. */
        Frame peek(String flags) {
            long ack = flags.contains("A") ? (forward ? server : client).seq : 0;
            return Frame.tcp("10.0.0.1:1", "10.0.0.2:2")
                    .flags(flags)
                    .seq(seq)
                    .ack(ack)
                    .window(WINDOW);
        }

        Frame next(String flags) {
            Frame segment = peek(flags);
            seq += flags.contains("S") || flags.contains("F") ? 1 : 0;
            return segment;
        }

        Outcome send(String flags) {
            return send(next(flags));
        }

        Outcome sendData(int bytes) {
            Frame segment = peek("PA").payload(bytes);
            seq += bytes;
            return send(segment);
        }

        Outcome send(Frame segment) {
            byte[] packet = segment.ipBytes();
            return tracker.track(record, 0, forward, new UnsafeBuffer(packet), 20, packet.length - 20);
        }
    }
}
