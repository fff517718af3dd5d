package io.millrace.ports.internal.live;

import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The sockets and other resources that a driver has opened on one interface. A new binding replaces it when the
 * interface is recreated or changes.
 *
 * @param channels one for each queue
 * @param resources to close after the channels
 * @param hostDevice the interface is the host's end of the link, so it may move to another network namespace, and its
 *     MTU limits only what the host sends
 * @param notice what the listener should know of how it works, or nothing
 */
record Binding(
        List<Channel> channels,
        Resource resources,
        ReceiveControl receiveControl,
        boolean hostDevice,
        Check check,
        Drops drops,
        String notice) {
    /** For an interface whose channels count their own drops. */
    Binding(List<Channel> channels, Resource resources, ReceiveControl receiveControl, Check check) {
        this(channels, resources, receiveControl, false, check, Drops.NONE, "");
    }

    void close(Counts portCounts) {
        channels.forEach(channel -> portCounts.add(PortCounter.RX_ABANDONED, channel.close()));
        resources.close();
    }

    interface Drops {
        Drops NONE = nic -> 0;

        /**
         * Returns the drops since the last call that no channel counts. {@code nic} is the interface that now has the
         * name.
         */
        long take(@Nullable Nic nic);
    }

    interface Check {
        /** Whether the binding can still be used. {@code nic} is the interface that now has the name. */
        boolean isValid(@Nullable Nic nic) throws SystemException;
    }
}
