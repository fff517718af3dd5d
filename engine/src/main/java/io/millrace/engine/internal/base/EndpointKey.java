package io.millrace.engine.internal.base;

import io.millrace.engine.Address;
import org.jspecify.annotations.Nullable;

/**
 * An address, a protocol and a port, as the key of a map that the packet path asks. A worker sets one of its own for each
 * question, and so allocates nothing. One that is in a map never changes.
 */
public final class EndpointKey {
    private long high;
    private long low;
    private long rest;

    public EndpointKey set(Address address, int proto, int port) {
        return set(address.version(), address.high(), address.low(), proto, port);
    }

    public EndpointKey set(int version, long addressHigh, long addressLow, int proto, int port) {
        high = addressHigh;
        low = addressLow;
        rest = (long) proto << 32 | (long) version << 16 | port;
        return this;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof EndpointKey that && high == that.high && low == that.low && rest == that.rest;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(((high * 0x9e3779b97f4a7c15L + low) * 0x9e3779b97f4a7c15L + rest) * 0x9e3779b97f4a7c15L);
    }
}
