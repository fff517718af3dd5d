package io.millrace.bench;

import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.policy.Per;
import io.millrace.policy.Shaper;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Connections that each offer half as much again as their shaper allows, on a simulated clock. It counts what leaves
 * of each, to see how far the worst is from its rate.
 */
final class Shaping implements Workload {
    private static final int IP_BYTES = 40;
    private static final int PACKETS_PER_SECOND = 100;
    private static final double OFFERED = 1.5;
    private static final int ADDRESS = Shape.IPV4.addressOffset(true);

    private final Gateway gateway;
    private final Template ack = Template.of(Shape.IPV4, true, "A", 1, 1);
    private final Burst polled = new Burst(Burst.MAX_CAPACITY);
    private final UnsafeBuffer departed = new UnsafeBuffer(ByteBuffer.allocateDirect(ack.length));
    private final int[] sent;
    private final long nanosPerBurst;
    private int next;

    Shaping(int flows) {
        Shaper shaper = Shaper.out(8L * IP_BYTES * PACKETS_PER_SECOND, 2L * IP_BYTES)
                .per(Per.CONNECTION)
                .queue(2L * IP_BYTES);
        // The shapers' buffer is sized by the limit of connections.
        gateway = new Gateway(Gateway.engine(4 * flows).build(), Shape.IPV4);
        gateway.establish(flows);
        gateway.lan.replace(shaper);
        gateway.slots.burst.from(gateway.lan);
        sent = new int[flows];
        nanosPerBurst = (long) (1e9 * BURST / (OFFERED * PACKETS_PER_SECOND * flows));
    }

    /** Once the queues have filled, each flow is counted for this long. */
    String measure(double simulatedSeconds) {
        runFor(0.2);
        Arrays.fill(sent, 0);
        long start = System.nanoTime();
        long bursts = runFor(simulatedSeconds);
        double rate = bursts * BURST * 1e3 / (System.nanoTime() - start);
        double due = PACKETS_PER_SECOND * (bursts * nanosPerBurst / 1e9);
        double worst = Arrays.stream(sent)
                .mapToDouble(count -> Math.abs(count - due) / due)
                .max()
                .orElseThrow();
        return "worst-error-percent %.3f rate %.2f".formatted(100 * worst, rate);
    }

    @Override
    public void burst() {
        Burst burst = gateway.slots.burst.clear();
        int first = next;
        for (int i = 0; i < BURST; i++, next = (next + 1) % sent.length) {
            gateway.add(ack, i, Draws.address(next), Draws.port(next));
        }
        gateway.worker.process(burst, gateway.now += nanosPerBurst);
        for (int i = 0; i < BURST; i++) {
            sent[(first + i) % sent.length] += burst.verdict(i) == Verdict.FORWARD ? 1 : 0;
        }
        while (gateway.worker.poll(polled.clear(), gateway.now) > 0) {
            for (int i = 0; i < polled.size(); i++) {
                polled.copyTo(i, departed, 0);
                long frame = departed.addressOffset();
                sent[Draws.flow(Slots.get32(frame + ADDRESS), Slots.get16(frame + Shape.IPV4.tcpOffset()))]++;
            }
        }
    }

    private long runFor(double simulatedSeconds) {
        long bursts = (long) Math.ceil(simulatedSeconds * 1e9 / nanosPerBurst);
        for (long i = 0; i < bursts; i++) {
            burst();
        }
        return bursts;
    }

    @Override
    public void close() {
        gateway.close();
    }
}
