package io.millrace.ports;

import io.millrace.parser.Burst;
import io.millrace.ports.internal.SimulatedPort;
import io.millrace.ports.internal.live.LinuxQueue;

/**
 * One worker's share of a {@link LivePort}, for one thread at a time. No method blocks or allocates.
 *
 * <pre>{@code
 * in.receive(burst.clear().from(lan));
 * worker.process(burst, now);
 * for (int i = 0; i < burst.size(); i++) {
 *     if (burst.verdict(i) == Verdict.FORWARD) {
 *         queues[burst.egress(i)].send(burst, i);
 *     }
 * }
 * in.release();
 * for (PortQueue out : queues) {
 *     out.flush();
 * }
 * }</pre>
 *
 * <p>A link that is down or gone causes no exception: nothing arrives, and what is sent is counted as lost. Once the
 * port is closed, every method but {@link #release} throws {@link IllegalStateException}. A call that overlaps another
 * thread's may throw it too.
 */
public sealed interface PortQueue permits LinuxQueue, SimulatedPort.Queue {
    /** Every received packet has at least so many bytes free before it. */
    int HEADROOM = 128;

    /**
     * Adds waiting packets to a burst while it has room, and returns how many. They are as they would be on a wire:
     * checksums finished, offloaded frames cut into segments, VLAN tags in place. They take their port from {@link
     * Burst#from}, and their link type and headroom from this queue. They lie in the queue's memory until
     * {@link #release}.
     */
    int receive(Burst burst);

    /**
     * Takes back the memory of every packet received so far; a burst that still names one may then see other bytes.
     * A queue that is not released soon receives nothing more.
     */
    void release();

    /**
     * Copies a packet of any burst, whatever its verdict, to leave by the next {@link #flush} at the latest.
     *
     * @return false if it is already known to be lost; a {@link PortCounter} says why
     * @throws IndexOutOfBoundsException if the burst has no such packet
     */
    boolean send(Burst burst, int index);

    /** Hands the kernel or the guest what {@link #send} has gathered. With nothing to send it makes no system call. */
    void flush();
}
