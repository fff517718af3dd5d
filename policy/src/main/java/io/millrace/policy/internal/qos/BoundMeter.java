package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Headers;
import io.millrace.parser.DropReason;
import io.millrace.qos.Colour;
import io.millrace.qos.internal.Marker;
import java.lang.ref.Reference;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A meter in force on one port. */
final class BoundMeter extends Binding {
    private final Metering metering;
    private final Account account;
    private final @Nullable BucketTable table;

    BoundMeter(Qos qos, Metering metering, @Nullable BoundMeter predecessor) {
        this.metering = metering;
        account = Account.of(qos, metering.marker(), predecessor == null ? null : predecessor.account);
        table = metering.scope().hasOneBucket() ? null : qos.bucketTable();
        boolean fuses = table == null && metering.green().equals(Treatment.PASS);
        setActions(List.of(fuses ? new CommonBucket() : new EachPacket()));
    }

    private Colour colour(Action.Call packet, int ipBytes) {
        long now = packet.nowNanos();
        Buckets buckets = table == null ? null : table.of(packet.worker());
        Scope scope = metering.scope();
        long state = buckets == null
                ? account.common
                : buckets.open(account, scope.keyHigh(packet), scope.keyLow(packet), ipBytes, now);
        account.marker.forgetWrongTime(state, now);
        Colour colour = account.marker.colour(state, ipBytes, Colour.GREEN, now);
        if (buckets != null) {
            buckets.release();
        }
        Reference.reachabilityFence(account);
        return colour;
    }

    private class EachPacket implements Action {
        @Override
        public @Nullable DropReason run(Call packet) {
            int ipBytes = packet.ipBytes();
            return ipBytes == Headers.ABSENT
                    ? null
                    : metering.treatment(colour(packet, ipBytes)).apply(packet);
        }

        @Override
        public boolean takesKey() {
            return metering.scope().keyed();
        }
    }

    /** One bucket, and green packets untouched: the engine can charge a run of them at once. */
    private final class CommonBucket extends EachPacket implements Action.Policer {
        private final Marker marker = account.marker;
        private final long state = account.common;

        @Override
        public boolean tryConform(int ipBytes, long now) {
            boolean green = marker.tryGreen(state, ipBytes, now);
            Reference.reachabilityFence(this);
            return green;
        }
    }
}
