package io.millrace.fuzz;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;

/**
 * Two well-behaved hosts open a connection, send a stream each and close, over a network that loses, repeats and
 * reorders. The result is what an observer between them sees. It misses segments lost on their way to it, and sees each
 * host's in the order sent; everything else happens beyond it.
 */
final class TcpConversation {
    static final int FIN = 0x01;
    static final int SYN = 0x02;
    static final int ACK = 0x10;

    private static final int MAX_STEPS = 100_000;
    private static final int MAX_PAYLOAD = 9000;

    /** A scale of -1 makes no offer, and {@code sacked} equal to {@code ack} means no SACK block. */
    record Segment(
            boolean fromClient,
            int flags,
            int seq,
            int ack,
            int sacked,
            int window,
            int scale,
            boolean stamped,
            int payloadBytes) {
        byte[] header() {
            var out = ByteBuffer.allocate(20 + (stamped ? 12 : 0) + (scale >= 0 ? 4 : 0) + (sacked != ack ? 12 : 0));
            out.putInt(0)
                    .putInt(seq)
                    .putInt(ack)
                    .putInt(out.capacity() / 4 << 28 | flags << 16 | window)
                    .putInt(0);
            if (stamped) {
                out.putInt(0x0101_080a).putLong(1);
            }
            if (scale >= 0) {
                out.putInt(0x0103_0300 | scale);
            }
            if (sacked != ack) {
                out.putInt(0x0101_050a).putInt(sacked - 1).putInt(sacked);
            }
            return out.array();
        }
    }

    private final Random random;
    private final List<Segment> seen = new ArrayList<>();
    private final List<Segment> inFlight = new ArrayList<>();
    private final boolean stamped;
    private final boolean shrinksWindows;
    private final Host client;
    private final Host server;

    private TcpConversation(Random random, boolean shrinksWindows) {
        this.shrinksWindows = shrinksWindows;
        this.random = random;
        stamped = random.nextBoolean();
        client = new Host(true);
        server = new Host(false);
    }

    static List<Segment> observe(Random random) {
        return new TcpConversation(random, true).run();
    }

    /** Between hosts that never take back what they have granted, as RFC 9293, 3.8.6 advises. */
    static List<Segment> observeSteadyWindows(Random random) {
        return new TcpConversation(random, false).run();
    }

    private List<Segment> run() {
        boolean simultaneous = random.nextInt(5) == 0;
        for (int step = 0; step < MAX_STEPS && !(client.isDone() && server.isDone()); step++) {
            if (!inFlight.isEmpty() && random.nextBoolean()) {
                int index = random.nextInt(Math.min(inFlight.size(), 6));
                Segment segment = random.nextInt(20) == 0 ? inFlight.get(index) : inFlight.remove(index);
                (segment.fromClient ? server : client).receive(segment);
            } else if (random.nextBoolean()) {
                client.send();
            } else if (simultaneous || server.received > 0) {
                server.send();
            }
        }
        return seen;
    }

    private void transmit(Segment segment) {
        if (random.nextInt(10) != 0) {
            seen.add(segment);
            if (random.nextInt(10) != 0) {
                inFlight.add(segment);
            }
        }
    }

    /** Positions count from the initial sequence number: the SYN is at 0, and the FIN at {@code finAt}. */
    private final class Host {
        private final boolean isClient;
        private final int isn = (random.nextBoolean() ? 0 : Integer.MIN_VALUE) - random.nextInt(300_000);
        private final int offer = random.nextInt(-2, 8);
        private final int buffer = random.nextInt(500, 65_536);
        private final int finAt = 1 + random.nextInt(200_000);
        private final BitSet arrived = new BitSet();
        private int received;
        private int acked;
        private int next = 1;
        private int edge;

        Host(boolean isClient) {
            this.isClient = isClient;
        }

        boolean isDone() {
            return acked > finAt;
        }

        void send() {
            if (acked == 0 || received == 0 || (peer().acked == 0 && random.nextInt(4) == 0)) {
                emit(received == 0 ? SYN : SYN | ACK, 0, 0);
                return;
            }
            switch (random.nextInt(12)) {
                case 0 -> emit(ACK, next, 0);
                case 1 -> emit(ACK, next - 1, 0); // a keep-alive
                case 2, 3, 4 -> sendFrom(acked);
                default -> sendFrom(next);
            }
        }

        /** As far as the window allows, and one byte into a closed one. */
        private void sendFrom(int start) {
            int limit = Math.max(edge, acked + 1);
            int bytes = Math.max(Math.min(Math.min(limit, finAt) - start, 1 + random.nextInt(MAX_PAYLOAD)), 0);
            boolean fin = start + bytes == finAt && finAt < limit;
            emit(fin ? FIN | ACK : ACK, start, bytes);
            next = Math.max(next, start + bytes + (fin ? 1 : 0));
        }

        private void emit(int flags, int start, int bytes) {
            boolean syn = (flags & SYN) != 0;
            int window = syn || !shrinksWindows || random.nextInt(4) != 0
                    ? buffer
                    : random.nextInt(2) * random.nextInt(buffer);
            int ack = received == 0 ? 0 : peer().isn + received;
            int sacked = syn ? ack : peer().isn + arrived.length();
            transmit(new Segment(isClient, flags, isn + start, ack, sacked, window, syn ? offer : -1, stamped, bytes));
        }

        void receive(Segment segment) {
            int start = segment.seq - peer().isn;
            boolean syn = (segment.flags & SYN) != 0;
            if (received == 0 && !syn) {
                return;
            }
            arrived.set(start, start + segment.payloadBytes + Integer.bitCount(segment.flags & (SYN | FIN)));
            received = arrived.nextClearBit(0);
            if ((segment.flags & ACK) != 0 && segment.ack - isn >= acked) {
                acked = segment.ack - isn;
                edge = acked + (segment.window << (syn || offer < 0 ? 0 : Math.max(peer().offer, 0)));
            }
        }

        private Host peer() {
            return isClient ? server : client;
        }
    }
}
