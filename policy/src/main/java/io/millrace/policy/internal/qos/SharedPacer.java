package io.millrace.policy.internal.qos;

import io.millrace.qos.internal.Pacer;
import org.jspecify.annotations.Nullable;

/** One worker's use of a shaper's buckets, which all workers share. {@code flows} and {@code buckets} are null together. */
record SharedPacer(
        @Nullable Account flows,
        @Nullable Buckets buckets,
        @Nullable Account port) implements Pacer {
    @Override
    public boolean tryTake(long high, long low, int ipBytes, long now) {
        if (port != null) {
            port.marker.forgetWrongTime(port.common, now);
        }
        if (flows != null && buckets != null) {
            if (port != null && !port.marker.holds(port.common, ipBytes, now)) {
                return false;
            }
            long state = buckets.open(flows, high, low, ipBytes, now);
            flows.marker.forgetWrongTime(state, now);
            boolean taken = flows.marker.tryGreen(state, ipBytes, now);
            buckets.release();
            if (!taken) {
                return false;
            }
        }
        // If another worker has just emptied the port's bucket, the flow pays twice for this packet: slower, never
        // faster.
        return port == null || port.marker.tryGreen(port.common, ipBytes, now);
    }

    @Override
    public long reserveFlow(long high, long low, int ipBytes, long now) {
        if (flows == null || buckets == null) {
            return now;
        }
        long due = flows.marker.reserve(buckets.open(flows, high, low, ipBytes, now), ipBytes, now);
        buckets.release();
        return due;
    }

    @Override
    public long reservePort(int ipBytes, long now) {
        return port == null ? now : port.marker.reserve(port.common, ipBytes, now);
    }
}
