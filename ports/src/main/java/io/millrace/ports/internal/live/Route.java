package io.millrace.ports.internal.live;

import org.jspecify.annotations.Nullable;

/** The channels that one queue is to use. A change replaces it whole. */
final class Route {
    static final Route CLOSED = new Route(new Channel[0], null, 0, null);

    final Channel[] receiving;
    final @Nullable Channel sending;
    final int mtu;
    /** Present where what is sent can come back on another channel. */
    final @Nullable Echoes echoes;

    Route(Channel[] receiving, @Nullable Channel sending, int mtu, @Nullable Echoes echoes) {
        this.receiving = receiving;
        this.sending = sending;
        this.mtu = mtu;
        this.echoes = echoes;
    }
}
