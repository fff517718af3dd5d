package io.millrace.engine.internal.observe;

import io.millrace.engine.internal.port.Framing;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;

/** Gives each packet its final result, and counts that: in the worker's totals, and on its ports. */
public final class Accounts {
    private final Ports ports;
    private final int worker;
    private final WorkerCounters counters;
    private final Tracer tracer;
    private final Framing framing;
    private final Packet bare = new Packet();
    private int receivingId;
    private int receivedPackets;
    private long receivedBytes;

    public Accounts(Ports ports, int worker, WorkerCounters counters, Tracer tracer) {
        this.ports = ports;
        this.worker = worker;
        this.counters = counters;
        this.tracer = tracer;
        framing = new Framing(ports);
    }

    /** A burst's packets mostly share their port, so a run of them is added up here until {@link #flush}, for the {@code overlay} race. */
    public void received(int portId, int packets, long bytes) {
        if (portId != receivingId) {
            flush();
            receivingId = portId;
        }
        receivedPackets += packets;
        receivedBytes += bytes;
    }

    public void flush() {
        PortState port = receivedPackets == 0 ? null : ports.find(receivingId);
        if (port != null) {
            port.traffic.receive(worker, receivedPackets, receivedBytes);
        }
        receivedPackets = 0;
        receivedBytes = 0;
    }

    /** The last two have a bit for each of a burst's packets. */
    public void lookedUp(int packets, long missed, long foundInL1) {
        int l1Hits = Long.bitCount(foundInL1 & ~missed & BurstLookup.firstBits(packets));
        counters.add(Count.L1_HITS, l1Hits);
        counters.add(Count.L2_HITS, packets - Long.bitCount(missed) - l1Hits);
        counters.add(Count.MISSES, Long.bitCount(missed));
    }

    /** For packets whose descriptors have their results and new lengths, a bit each. {@code frameBytes} has their lengths on arrival. */
    public void forwarded(long firstDescriptor, long packets, int[] frameBytes) {
        for (long rest = packets; rest != 0; ) {
            long first = firstDescriptor + (long) Long.numberOfTrailingZeros(rest) * Descriptor.BYTES;
            int origin = Descriptor.portAndLink(first);
            int result = Descriptor.result(first);
            if (origin >= Descriptor.BARE_IP && framing.needsEthernet(result)) {
                received(Descriptor.port(first), 1, frameBytes[Long.numberOfTrailingZeros(rest)]);
                Descriptor.load(first, bare);
                settle(first, bare, result);
                rest &= rest - 1;
                continue;
            }
            int count = 0;
            long bytesIn = 0;
            long bytesOut = 0;
            for (; rest != 0; rest &= rest - 1, count++) {
                int i = Long.numberOfTrailingZeros(rest);
                long descriptor = firstDescriptor + (long) i * Descriptor.BYTES;
                if ((Descriptor.portAndLink(descriptor) ^ origin | Descriptor.result(descriptor) ^ result) != 0) {
                    break;
                }
                bytesIn += frameBytes[i];
                bytesOut += Descriptor.length(descriptor);
            }
            received(Descriptor.port(first), count, bytesIn);
            sent(Descriptor.egressOf(result), count, bytesOut);
        }
    }

    private void sent(int portId, int packets, long bytes) {
        counters.add(Count.SENT, packets);
        PortState port = ports.find(portId);
        if (port != null) {
            port.traffic.send(worker, packets, bytes);
        }
    }

    /** For a packet of the caller's burst. */
    public void settle(long descriptor, Packet packet, int result) {
        int framed = framing.fit(packet, result);
        Descriptor.store(descriptor, packet);
        Descriptor.setResult(descriptor, framed);
        count(packet, Descriptor.port(descriptor), framed);
    }

    /** For one that was held, copied or made. A drop is charged to this port, whose id may have flags above it. */
    public int settleLate(Packet packet, int portId, int result) {
        int framed = framing.fit(packet, result);
        count(packet, portId & Descriptor.MAX_PORT, framed);
        tracer.reportLate(packet, portId & Descriptor.MAX_PORT, framed);
        return framed;
    }

    /** One that is held is counted when it leaves or is dropped. */
    private void count(Packet packet, int ingress, int result) {
        if (Descriptor.isForwarded(result)) {
            sent(Descriptor.egressOf(result), 1, packet.length + packet.missing);
        } else if (result == Descriptor.PUNTED) {
            counters.increment(Count.PUNTED);
        } else if (Descriptor.verdictOf(result) == Verdict.DROP) {
            counters.drop(Descriptor.reasonOf(result));
            PortState port = ports.find(ingress);
            if (port != null) {
                port.traffic.drop(worker, Descriptor.reasonOf(result));
            }
        }
    }
}
