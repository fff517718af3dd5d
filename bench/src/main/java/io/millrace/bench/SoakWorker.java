package io.millrace.bench;

import static io.millrace.bench.Workload.BURST;
import static io.millrace.bench.Workload.require;

import io.millrace.engine.Engine;
import io.millrace.engine.Timeouts;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import java.util.concurrent.locks.LockSupport;

/**
 * One of the {@link Soak}'s two workers. A round opens a batch of connections, closes its oldest, forwards requests of its
 * own and replies of the other worker's, and checks every translation. Every eighth batch is never answered, and expires.
 *
 * <p>The clock counts rounds, so whatever the speed, 7/8 of the table is established, a twentieth is waiting to expire,
 * and the rest has closed and makes room for the next.
 */
final class SoakWorker {
    private static final int UNANSWERED_EVERY = 8;
    private static final int EXCHANGES = 4;
    /** Clients come again after this many lifetimes. */
    private static final int GENERATIONS = 4;

    private static final long PAUSE_NANOS = 10_000;
    private static final int TCP = Shape.IPV4.tcpOffset();

    final Gateway gateway;
    // Its own account of what it sent.
    long forwarded;
    long refused;
    long opened;
    long synsAndFins;

    private final int number;
    /** In rounds, as is the most that it runs ahead of the other worker. */
    private final int lifetime;

    private final int lead;
    private final long nanosPerRound;
    /** Of each living batch's clients, for both workers to read. */
    private final int[] outsideAddresses;

    private final int[] outsidePorts;
    private final Template syn = Template.of(Shape.IPV4, true, "S", 0, 0);
    private final Template request = Template.of(Shape.IPV4, true, "A", 1, 1);
    private final Template reply = Template.of(Shape.IPV4, false, "A", 1, 1);
    private final Template fin = Template.of(Shape.IPV4, true, "FA", 1, 1);
    private final Template finAck = Template.of(Shape.IPV4, false, "FA", 1, 2);
    private final Template lastAck = Template.of(Shape.IPV4, true, "A", 2, 2);
    private final Template probe = Template.of(Shape.IPV4, false, "S", 0, 0);
    private final Burst polled = new Burst();
    private volatile long rounds;
    private long random;

    SoakWorker(Engine engine, int number) {
        this.number = number;
        gateway = new Gateway(engine, Shape.IPV4);
        lifetime = engine.maxConnections() / (2 * BURST);
        lead = lifetime / 16;
        nanosPerRound = Timeouts.DEFAULT.tcpOpening().toNanos() * 5 / (2L * lifetime);
        outsideAddresses = new int[lifetime * BURST];
        outsidePorts = new int[lifetime * BURST];
        random = number;
    }

    /** Whether it has filled its half of the table, and turned it over a few times. */
    boolean isWarm() {
        return rounds > (long) GENERATIONS * lifetime;
    }

    void round(SoakWorker other) {
        long round = rounds;
        if (round - other.rounds >= lead) {
            LockSupport.parkNanos(PAUSE_NANOS);
            return;
        }
        gateway.now = round * nanosPerRound;
        if (round >= lifetime) {
            close(round - lifetime);
            for (int i = 0; i < EXCHANGES; i++) {
                sendRequests(middleAged(round), request);
                sendReplies(other, middleAged(round), reply);
            }
        }
        open(round);
        sendProbe();
        poll();
        rounds = round + 1;
    }

    int poll() {
        int work = gateway.worker.poll(polled, gateway.now);
        require(polled.size() == 0, "the engine made a packet");
        return work;
    }

    private void open(long batch) {
        opened += BURST;
        if (!isAnswered(batch)) {
            gateway.sendOut(syn, firstFlow(batch), BURST);
            forwarded += BURST;
            synsAndFins += BURST;
            return;
        }
        gateway.handshake(firstFlow(batch), BURST);
        System.arraycopy(gateway.outsideAddresses, 0, outsideAddresses, place(batch), BURST);
        System.arraycopy(gateway.outsidePorts, 0, outsidePorts, place(batch), BURST);
        forwarded += 3 * BURST;
        synsAndFins += 2 * BURST;
    }

    private void close(long batch) {
        if (isAnswered(batch)) {
            sendRequests(batch, fin);
            sendReplies(this, batch, finAck);
            sendRequests(batch, lastAck);
            synsAndFins += 2 * BURST;
        }
    }

    private void sendRequests(long batch, Template template) {
        gateway.sendOut(template, firstFlow(batch), BURST);
        for (int i = 0, at = place(batch); i < BURST; i++, at++) {
            long frame = gateway.slots.result(i);
            require(
                    Slots.get32(frame + Shape.IPV4.addressOffset(true)) == outsideAddresses[at]
                            && Slots.get16(frame + TCP) == outsidePorts[at],
                    "a connection's translation changed");
        }
        forwarded += BURST;
    }

    private void sendReplies(SoakWorker owner, long batch, Template template) {
        System.arraycopy(owner.outsideAddresses, place(batch), gateway.outsideAddresses, 0, BURST);
        System.arraycopy(owner.outsidePorts, place(batch), gateway.outsidePorts, 0, BURST);
        gateway.sendBack(template, BURST);
        for (int i = 0, first = owner.firstFlow(batch); i < BURST; i++) {
            long frame = gateway.slots.result(i);
            int flow = Draws.flow(Slots.get32(frame + Shape.IPV4.addressOffset(false)), Slots.get16(frame + TCP + 2));
            require(flow == first + i, "a reply went to another client");
        }
        forwarded += BURST;
    }

    /** From outside, to a port that is never given out. */
    private void sendProbe() {
        Burst burst = gateway.slots.burst.clear().from(gateway.wan);
        gateway.add(probe, 0, gateway.outsideAddresses[0], 22);
        gateway.worker.process(burst, gateway.now);
        require(burst.verdict(0) == Verdict.DROP, "a stranger got in");
        refused++;
    }

    /** An answered batch that both workers have opened, and that neither will close before this round is over. */
    private long middleAged(long round) {
        random = Draws.next(random);
        long batch = round - lead - 1 - Draws.uniform(random, lifetime - 2 * lead - 4);
        return isAnswered(batch) ? batch : batch - 1;
    }

    private static boolean isAnswered(long batch) {
        return batch % UNANSWERED_EVERY != UNANSWERED_EVERY - 1;
    }

    private int firstFlow(long batch) {
        return ((int) (batch % ((long) GENERATIONS * lifetime)) * 2 + number) * BURST;
    }

    private int place(long batch) {
        return (int) (batch % lifetime) * BURST;
    }
}
