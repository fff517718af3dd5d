package io.millrace.ports.internal.plane;

import io.millrace.engine.Prefix;
import io.millrace.policy.internal.link.Vlans;

/** Addresses that we answer for on one link. {@code router} says that hosts use them as their gateway. */
record LocalPrefix(Prefix prefix, long mac, Vlans vlans, boolean router) {
    /** The same limit as a NAT pool's. */
    static final int MAX_ADDRESSES = 4096;

    /** The low half of an address to send from. The first of several may be the subnet's own, which no host has. */
    long hostLow() {
        return prefix.address().low() + (sizeOf(prefix) > 1 ? 1 : 0);
    }

    /** How many addresses a prefix has, or else some number over {@link #MAX_ADDRESSES}. */
    static int sizeOf(Prefix prefix) {
        return 1 << Math.min((prefix.address().version() == 4 ? 32 : 128) - prefix.length(), 30);
    }
}
