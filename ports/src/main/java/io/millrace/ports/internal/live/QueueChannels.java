package io.millrace.ports.internal.live;

import org.jspecify.annotations.Nullable;

/** The channels that one queue is to use. A change replaces it whole. */
final class QueueChannels {
    static final QueueChannels CLOSED = new QueueChannels(new Channel[0], null, 0, null);

    final Channel[] receiving;
    final @Nullable Channel sending;
    final int mtu;
    /** Non-null if frames sent on one channel can be flooded back on another. */
    final @Nullable EchoFilter echoes;

    QueueChannels(Channel[] receiving, @Nullable Channel sending, int mtu, @Nullable EchoFilter echoes) {
        this.receiving = receiving;
        this.sending = sending;
        this.mtu = mtu;
        this.echoes = echoes;
    }
}
