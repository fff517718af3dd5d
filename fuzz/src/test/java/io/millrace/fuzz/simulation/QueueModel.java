package io.millrace.fuzz.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Counters;
import io.millrace.engine.Engine;
import io.millrace.engine.ExceptionPacket;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;

/** The exception queue: it gives back every punt that it took, in order, and counts every copy that it did not. */
final class QueueModel {
    static final int BYTES = 1 << 14;
    /** So few entries leave over half of it free. */
    private static final int SURELY_FIT = 24;

    private final Queue<byte[]> punted = new ArrayDeque<>();
    private int entries;
    private long copiesOffered;
    private long copiesRead;

    void offerCopy() {
        copiesOffered++;
        entries++;
    }

    void offerPunt(byte[] frame, boolean taken) {
        if (taken) {
            punted.add(frame);
            entries++;
        } else if (entries < SURELY_FIT) {
            throw new AssertionError("the exception queue is full with " + entries + " packets");
        }
    }

    void drain(Engine engine) {
        while (engine.exceptions().poll(this::read, 7) > 0) {}
        Counters counters = engine.counters();
        assertThat(punted).as("punts that were lost").isEmpty();
        assertThat(new long[] {counters.duplicated(), counters.duplicated() + counters.duplicatesLost()})
                .as("copies queued, and offered")
                .isEqualTo(new long[] {copiesRead, copiesOffered});
        entries = 0;
    }

    private void read(ExceptionPacket packet) {
        if (packet.kind() == ExceptionPacket.Kind.TCP_COPY) {
            copiesRead++;
            return;
        }
        byte[] frame = new byte[packet.frame().capacity()];
        packet.frame().getBytes(0, frame);
        if (!Arrays.equals(frame, punted.poll())) {
            throw new AssertionError("a punted packet came out changed, or out of turn");
        }
    }
}
