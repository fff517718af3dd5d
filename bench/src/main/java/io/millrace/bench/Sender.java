package io.millrace.bench;

import io.millrace.parser.Burst;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.SplittableRandom;

/**
 * One direction of many established connections. In each round every connection sends its next segment, and acknowledges the rounds
 * that the other direction has finished. So the numbers advance, and yet nothing is looked up for a connection, which would cost
 * the benchmark as many cache misses as the engine. The order is random, and the same in each round.
 */
final class Sender {
    /** Off the heap, and resident from the start. */
    static final int BYTES_PER_FLOW = Long.BYTES;

    /** Fills an IPv4 frame of 64 bytes. */
    private static final int PAYLOAD_BYTES = 10;

    /** This far ahead of the other direction, it repeats its last round, and so stays within the window. */
    private static final int MAX_LEAD_ROUNDS = 1000;

    /** It changes with each burst, so it is kept where it cannot share a cache line with the other direction's fields. */
    private static final int POSITION = 0;

    private final boolean fromClients;
    private final Template segment;

    /** The position, and from index 1 each client's address and port as this direction's packets have them. */
    private final LongBuffer clients;

    private final SplittableRandom random;
    private int flows;
    private int round;
    private volatile int finishedRounds;

    Sender(Shape shape, boolean fromClients, int maxFlows) {
        this.fromClients = fromClients;
        segment = new Template(
                shape, fromClients, shape.segment(fromClients).flags("A").payload(PAYLOAD_BYTES));
        segment.setNumbers(1, 1);
        clients = ByteBuffer.allocateDirect((1 + maxFlows) * BYTES_PER_FLOW)
                .order(ByteOrder.nativeOrder())
                .asLongBuffer();
        random = new SplittableRandom(fromClients ? 1 : 2);
    }

    /** Puts a client at a random place in the order. */
    void add(int address, int port) {
        int place = 1 + random.nextInt(++flows);
        clients.put(flows, clients.get(place));
        clients.put(place, (long) address << Integer.SIZE | port);
    }

    /** Starts a gateway's burst with this many segments. */
    void fill(Gateway gateway, int count, Sender peer) {
        Burst burst = gateway.slots.burst.clear().from(fromClients ? gateway.lan : gateway.wan);
        int position = (int) clients.get(POSITION);
        for (int i = 0; i < count; i++) {
            long client = clients.get(++position);
            long frame = gateway.slots.address(i);
            segment.write(frame, (int) (client >>> Integer.SIZE), (int) client);
            burst.addNative(frame, segment.length);
            if (position == flows) {
                position = 0;
                startRound(peer.finishedRounds);
            }
        }
        clients.put(POSITION, position);
    }

    private void startRound(int peersRounds) {
        finishedRounds = round + 1;
        round += round - peersRounds < MAX_LEAD_ROUNDS ? 1 : 0;
        segment.setNumbers(1 + round * PAYLOAD_BYTES, 1 + peersRounds * PAYLOAD_BYTES);
    }
}
