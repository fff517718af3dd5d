package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;

/** Counts what becomes of each packet: in the worker's totals, and on its ports. */
final class Accounts {
    private final Ports ports;
    private final int thread;
    private final Tally tally;
    private final Tracer tracer;

    private int receivingId;
    private int receivedPackets;
    private long receivedBytes;

    Accounts(Ports ports, int thread, Tally tally, Tracer tracer) {
        this.ports = ports;
        this.thread = thread;
        this.tally = tally;
        this.tracer = tracer;
    }

    /** A burst's packets mostly share their port, so a run of them is added up here until {@link #flush} ({@code overlay}). */
    void received(int portId, int packets, long bytes) {
        if (portId != receivingId) {
            flush();
            receivingId = portId;
        }
        receivedPackets += packets;
        receivedBytes += bytes;
    }

    void flush() {
        PortState port = receivedPackets == 0 ? null : ports.find(receivingId);
        if (port != null) {
            port.traffic.receive(thread, receivedPackets, receivedBytes);
        }
        receivedPackets = 0;
        receivedBytes = 0;
    }

    /** On the port alone. */
    void sent(int portId, int packets, long bytes) {
        PortState port = ports.find(portId);
        if (port != null) {
            port.traffic.send(thread, packets, bytes);
        }
    }

    /** Gives a packet of the caller's burst its result, and counts that. */
    void settle(long descriptor, Packet packet, int result) {
        Descriptor.store(descriptor, packet);
        Descriptor.setResult(descriptor, result);
        count(packet, Descriptor.port(descriptor), result);
    }

    /** For a packet that was held, copied or made. A drop is charged to this port, whose id may have flags above it. */
    void settleLate(Packet packet, int portId, int result) {
        count(packet, portId & Descriptor.MAX_PORT, result);
        tracer.reportLate(packet, portId & Descriptor.MAX_PORT, result);
    }

    private void count(Packet packet, int ingress, int result) {
        tally.settle(result);
        if (Descriptor.isForwarded(result)) {
            sent(Descriptor.egressOf(result), 1, packet.length + packet.missing);
        } else if (Descriptor.verdictOf(result) == Verdict.DROP) {
            PortState port = ports.find(ingress);
            if (port != null) {
                port.traffic.drop(thread, Descriptor.reasonOf(result));
            }
        }
    }
}
