package io.millrace.bench;

import static io.millrace.bench.Workload.BURST;

import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import org.agrona.UnsafeApi;

/**
 * One direction through a balancer. It gathers the segments of {@link Call}s into bursts, and compares each frame that
 * comes out with one written afresh. Any difference counts as a loss to its call.
 */
final class Lane {
    /** The engine's time: of filling bursts and processing them, and not of writing and checking frames. */
    long engineNanos;

    /** SYNs that reached a backend. */
    long opened;

    private final Worker worker;
    private final Port from;
    private final Port to;
    private final boolean fromClients;
    private final Slots slots = new Slots();
    private final Slots wanted = new Slots();
    private final Call[] calls = new Call[BURST];
    private final int[] flags = new int[BURST];
    private final int[] seqs = new int[BURST];
    private final int[] acks = new int[BURST];
    private final int[] payloads = new int[BURST];
    private final int[] lengths = new int[BURST];
    private int count;
    private long nowNanos;

    Lane(Worker worker, Port from, Port to, boolean fromClients) {
        this.worker = worker;
        this.from = from;
        this.to = to;
        this.fromClients = fromClients;
    }

    void setTime(long nanos) {
        nowNanos = nanos;
    }

    void send(Call call, int tcpFlags, int payloadBytes) {
        calls[count] = call;
        flags[count] = tcpFlags;
        seqs[count] = call.nextSeq(fromClients, tcpFlags, payloadBytes);
        acks[count] = call.nextAck(fromClients, tcpFlags);
        payloads[count] = payloadBytes;
        lengths[count] = write(count, slots.address(count), !fromClients);
        if (++count == BURST) {
            flush();
        }
    }

    void flush() {
        long began = System.nanoTime();
        Burst burst = slots.burst.clear().from(from);
        for (int i = 0; i < count; i++) {
            burst.addNative(slots.address(i), lengths[i]);
        }
        worker.process(burst, nowNanos);
        engineNanos += System.nanoTime() - began;
        for (int i = 0; i < count; i++) {
            calls[i].lost += arrived(i) ? 0 : 1;
        }
        count = 0;
    }

    private boolean arrived(int i) {
        Burst burst = slots.burst;
        if (burst.verdict(i) != Verdict.FORWARD || burst.egress(i) != to.id()) {
            return false;
        }
        if (flags[i] == Call.SYN) {
            calls[i].learnBackend(slots.result(i));
            opened++;
        }
        int length = write(i, wanted.address(0), fromClients);
        return burst.length(i) == length && areEqual(slots.result(i), wanted.address(0), length);
    }

    private int write(int i, long frame, boolean inside) {
        return calls[i].write(frame, fromClients, inside, flags[i], seqs[i], acks[i], payloads[i]);
    }

    private static boolean areEqual(long one, long other, int length) {
        int last = length - Long.BYTES;
        long difference = UnsafeApi.getLong(one + last) ^ UnsafeApi.getLong(other + last);
        for (int at = 0; at < last; at += Long.BYTES) {
            difference |= UnsafeApi.getLong(one + at) ^ UnsafeApi.getLong(other + at);
        }
        return difference == 0;
    }
}
