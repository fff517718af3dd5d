package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Headers;
import io.millrace.engine.internal.plan.Holder;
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
 * for the layer, that bucket plays the port's part, so that priorities apply to it. It uses the engine's internals because a public action cannot keep a packet.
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

        this.qos = qos;
        this.shaping = shaping;
        boolean oneBucket = shaping.scope().per() == Per.LAYER;
        Marker portMarker = oneBucket ? shaping.marker() : shaping.port();
        flows = oneBucket ? null : Account.of(qos, shaping.marker(), predecessor == null ? null : predecessor.flows);
        port = portMarker == null ? null : Account.of(qos, portMarker, predecessor == null ? null : predecessor.port);
        largestPacket = Math.min(
                shaping.marker().committed.burstBytes,
                portMarker == null ? Long.MAX_VALUE : portMarker.committed.burstBytes);
        outlets = predecessor == null ? new Outlet[qos.maxWorkers()] : predecessor.outlets;
        pacers = new Pacer[qos.maxWorkers()];
        int classes = shaping.classes().size();
        // The unmatched rank is always the last priority, so it keeps its queue when classes come and go.
        setActions(IntStream.rangeClosed(0, classes)
                .map(rank -> rank == classes ? Outlet.PRIORITIES - 1 : rank)
                .<Holder.HoldingAction>mapToObj(
                        priority -> (packet, call, context) -> shape(packet, call, context, priority))
                .toList());
    }

    private int shape(Packet packet, Action.Call call, Holder.Context context, int priority) {
        int ipBytes = call.ipBytes();
        if (ipBytes == Headers.ABSENT || ipBytes > largestPacket) {
            return ipBytes == Headers.ABSENT ? 0 : OVER_BURST;
        }
        ShapedPackets held = context.holder(qos.shapedPackets);
        Scope scope = shaping.scope();
        Arrival arrival = held.arrival;
        arrival.high = scope.keyHigh(call);
        arrival.low = scope.keyLow(call);
        arrival.part = scope.per() == Per.CONNECTION ? 0 : priority;
        arrival.priority = priority;
        arrival.ipBytes = ipBytes;
        return held.offer(outlet(call.worker()), shaping.limits(), packet, context, call.nowNanos());
    }

    private Outlet outlet(int worker) {
        Pacer pacer = pacers[worker];
        if (pacer == null) {
            Buckets buckets = flows == null ? null : qos.bucketTable().of(worker);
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
