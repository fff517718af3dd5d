package io.millrace.policy.internal.qos;

import io.millrace.engine.internal.plan.Action;
import io.millrace.engine.internal.plan.Passage;
import io.millrace.engine.internal.plan.Policer;
import io.millrace.parser.internal.Packet;
import io.millrace.policy.Per;
import io.millrace.qos.Colour;
import io.millrace.qos.internal.Marker;
import java.lang.ref.Reference;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A meter in force on one port. */
final class BoundMeter extends Binding {
    private final Qos qos;
    private final Metering metering;
    private final Account account;
    private final @Nullable BucketTable table;

    BoundMeter(Qos qos, Metering metering, @Nullable BoundMeter predecessor) {
        super(metering.scope());
        this.qos = qos;
        this.metering = metering;
        account = Account.of(qos, metering.marker(), predecessor == null ? null : predecessor.account);
        table = metering.scope().per() == Per.LAYER ? null : qos.services.get(BucketTable.KIND);
        boolean fuses = table == null && metering.green().equals(Treatment.PASS);
        setActions(List.<Action>of(fuses ? new CommonBucket() : this::meter));
    }

    private int meter(Packet packet, Passage passage) {
        int ipBytes = Scope.ipBytes(packet);
        return ipBytes == Scope.NOT_IP
                ? 0
                : metering.treatment(colour(packet, ipBytes, passage)).apply(packet, qos, passage.worker());
    }

    private Colour colour(Packet packet, int ipBytes, Passage passage) {
        long now = passage.now();
        Buckets buckets = table == null ? null : table.of(passage.worker());
        Scope scope = metering.scope();
        long state = buckets == null
                ? account.common
                : buckets.open(account, scope.keyHigh(packet), scope.keyLow(packet, passage), ipBytes, now);
        account.marker.forgetWrongTime(state, now);
        Colour colour = account.marker.colour(state, ipBytes, Colour.GREEN, now);
        if (buckets != null) {
            buckets.release();
        }
        Reference.reachabilityFence(account);
        return colour;
    }

    /** One bucket, and green packets untouched: the engine can charge a run of them at once. */
    private final class CommonBucket implements Policer {
        private final Marker marker = account.marker;
        private final long state = account.common;

        @Override
        public boolean tryConform(int ipBytes, long now) {
            boolean green = marker.tryGreen(state, ipBytes, now);
            Reference.reachabilityFence(this);
            return green;
        }

        @Override
        public int run(Packet packet, Passage passage) {
            return meter(packet, passage);
        }
    }
}
