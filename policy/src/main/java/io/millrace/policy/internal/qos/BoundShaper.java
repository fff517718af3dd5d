package io.millrace.policy.internal.qos;

import io.millrace.engine.internal.plan.Action;
import io.millrace.engine.internal.plan.Passage;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.policy.Per;
import io.millrace.qos.internal.Arrival;
import io.millrace.qos.internal.Marker;
import io.millrace.qos.internal.Outlet;
import io.millrace.qos.internal.Pacer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A shaper in force on one port. Its buckets are shared, and each worker has an outlet of its own on them. With one bucket
 * for the layer, that bucket plays the port's part, so that priorities apply to it.
 */
final class BoundShaper extends Binding {
    private static final int OVER_BURST = Descriptor.dropped(DropReason.METERED);

    private final Qos qos;
    private final Shaping shaping;
    private final @Nullable Account flows;
    private final @Nullable Account port;
    private final long largestPacket;
    /** By worker, who alone touches each. Successors share them, so that no packet overtakes those still held. */
    private final @Nullable Outlet[] outlets;

    private final @Nullable Pacer[] pacers;

    BoundShaper(Qos qos, Shaping shaping, @Nullable BoundShaper predecessor) {
        super(shaping.scope());
        this.qos = qos;
        this.shaping = shaping;
        boolean oneBucket = shaping.scope().per() == Per.LAYER;
        Marker portMarker = oneBucket ? shaping.marker() : shaping.port();
        flows = oneBucket ? null : Account.of(qos, shaping.marker(), predecessor == null ? null : predecessor.flows);
        port = portMarker == null ? null : Account.of(qos, portMarker, predecessor == null ? null : predecessor.port);
        largestPacket = Math.min(
                shaping.marker().committed.burstBytes,
                portMarker == null ? Long.MAX_VALUE : portMarker.committed.burstBytes);
        outlets = predecessor == null ? new Outlet[qos.services.maxWorkers] : predecessor.outlets;
        pacers = new Pacer[qos.services.maxWorkers];
        int classes = shaping.classes().size();
        // The unmatched rank is always the last priority, so it keeps its queue when classes come and go.
        setActions(IntStream.rangeClosed(0, classes)
                .map(rank -> rank == classes ? Outlet.PRIORITIES - 1 : rank)
                .<Action>mapToObj(priority -> (packet, passage) -> shape(packet, passage, priority))
                .toList());
    }

    private int shape(Packet packet, Passage passage, int priority) {
        int ipBytes = Scope.ipBytes(packet);
        if (ipBytes == Scope.NOT_IP || ipBytes > largestPacket) {
            return ipBytes == Scope.NOT_IP ? 0 : OVER_BURST;
        }
        ShapedPackets held = passage.holder(qos.shapedPackets);
        Scope scope = shaping.scope();
        Arrival arrival = held.arrival;
        arrival.high = scope.keyHigh(packet);
        arrival.low = scope.keyLow(packet, passage);
        arrival.part = scope.per() == Per.CONNECTION ? 0 : priority;
        arrival.priority = priority;
        arrival.ipBytes = ipBytes;
        return held.offer(outlet(passage.worker()), shaping.limits(), packet, passage);
    }

    private Outlet outlet(int worker) {
        Pacer pacer = pacers[worker];
        if (pacer == null) {
            Buckets buckets =
                    flows == null ? null : qos.services.get(BucketTable.KIND).of(worker);
            pacer = new SharedPacer(flows, buckets, port);
            pacers[worker] = pacer;
        }
        Outlet outlet = outlets[worker];
        if (outlet == null) {
            outlet = new Outlet(pacer);
            outlets[worker] = outlet;
        }
        outlet.use(pacer);
        return outlet;
    }
}
