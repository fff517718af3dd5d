package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Nic;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Counts the frames that a device dropped before we could receive them. The kernel counts them only for the whole
 * device, and shows the count only in the device's own network namespace.
 */
final class DeviceDrops implements Binding.Drops {
    private final int index;
    private final ToLongFunction<Nic> statistic;
    private long reported;

    DeviceDrops(Nic device, ToLongFunction<Nic> statistic) {
        this.statistic = statistic;
        index = device.index();
        reported = statistic.applyAsLong(device);
    }

    @Override
    public long take(@Nullable Nic nic) {
        if (nic == null || nic.index() != index) {
            return 0;
        }
        long before = reported;
        reported = statistic.applyAsLong(nic);
        return Math.max(0, reported - before); // some drivers start again from zero when they are reset
    }
}
