package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.engine.Headers;
import io.millrace.parser.DropReason;
import io.millrace.qos.Colour;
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
        boolean polices = metering.green().equals(Treatment.PASS); // a policer may not edit a packet
        setActions(List.of(polices ? new Policing() : new EachPacket()));
    }

    /** The address of the state of a packet's bucket, to be charged before {@link #release}. */
    private long open(Action.PacketInfo packet) {
        long now = packet.nowNanos();
        long state = table == null
                ? account.common
                : table.of(packet.worker())
                        .open(
                                account,
                                metering.scope().keyHigh(packet),
                                metering.scope().keyLow(packet),
                                packet.ipBytes(),
                                now);
        account.marker.forgetWrongTime(state, now);
        return state;
    }

    private void release(Action.PacketInfo packet) {
        if (table != null) {
            table.of(packet.worker()).release();
        }
        Reference.reachabilityFence(account);
    }

    private class EachPacket implements Action {
        @Override
        public @Nullable DropReason run(Call packet) {
            if (packet.ipBytes() == Headers.ABSENT) {
                return null;
            }
            long state = open(packet);
            Colour colour = account.marker.colour(state, packet.ipBytes(), Colour.GREEN, packet.nowNanos());
            release(packet);
            return metering.treatment(colour).apply(packet);
        }

        @Override
        public boolean takesKey() {
            return metering.scope().keyed();
        }
    }

    private final class Policing extends EachPacket implements Action.Policer {
        @Override
        public boolean tryConform(PacketInfo packet) {
            if (table == null && account.marker.tryGreenAgain(account.common, packet.ipBytes(), packet.nowNanos())) {
                Reference.reachabilityFence(account);
                return true;
            }
            long state = open(packet);
            boolean green = account.marker.tryGreen(state, packet.ipBytes(), packet.nowNanos());
            release(packet);
            return green;
        }

        @Override
        public boolean readsConnection() {
            return metering.scope().isPerConnection();
        }
    }
}
