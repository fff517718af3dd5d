package io.millrace.engine.internal.port;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.plan.Traits;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The virtual endpoints of all ports' balancers, and their backends' addresses. It only grows, so a topology that adds a port
 * shares the last one's. Any thread may ask, with a {@link Key} of its own, and nothing is allocated.
 */
public final class Vips {
    /** In place of a protocol: the address is a backend's. */
    private static final int BACKEND = -1;

    private final Set<Key> keys = ConcurrentHashMap.newKeySet();

    public boolean isVip(Key scratch, int version, long high, long low, int proto, int port) {
        return !keys.isEmpty() && keys.contains(scratch.set(version, high, low, proto, port));
    }

    public boolean isBackend(Key scratch, Address address) {
        return keys.contains(scratch.set(address, BACKEND, 0));
    }

    void add(Regime regime) {
        for (Layer layer : regime.layers) {
            Traits.Service service = Traits.serviceOf(layer);
            if (service != null) {
                keys.add(new Key()
                        .set(
                                service.vip().address(),
                                service.proto(),
                                service.vip().port()));
                service.backends().forEach(backend -> keys.add(new Key().set(backend.address(), BACKEND, 0)));
            }
        }
    }

    /** One that is in the set never changes. */
    public static final class Key {
        private long high;
        private long low;
        private long rest;

        private Key set(Address address, int proto, int port) {
            return set(address.version(), address.high(), address.low(), proto, port);
        }

        private Key set(int version, long addressHigh, long addressLow, int proto, int port) {
            high = addressHigh;
            low = addressLow;
            rest = (long) proto << 32 | (long) version << 16 | port;
            return this;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Key that && high == that.high && low == that.low && rest == that.rest;
        }

        @Override
        public int hashCode() {
            return Long.hashCode(
                    ((high * 0x9e3779b97f4a7c15L + low) * 0x9e3779b97f4a7c15L + rest) * 0x9e3779b97f4a7c15L);
        }
    }
}
