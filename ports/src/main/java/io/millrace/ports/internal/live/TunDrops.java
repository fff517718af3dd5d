package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Nic;
import org.jspecify.annotations.Nullable;

/**
 * The frames that a TAP or TUN device has dropped on their way to us. The kernel counts them only for the whole device,
 * as the host's failures to transmit, and shows that only in the device's own network namespace.
 */
final class TunDrops implements Binding.Drops {
    private final int index;
    private long reported;

    TunDrops(Nic device) {
        index = device.index();
        reported = device.tunDrops();
    }

    @Override
    public long take(@Nullable Nic nic) {
        if (nic == null || nic.index() != index || nic.tunDrops() < reported) {
            return 0;
        }
        long before = reported;
        reported = nic.tunDrops();
        return reported - before;
    }
}
