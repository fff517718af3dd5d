package io.millrace.policy.internal.balance;

import io.millrace.engine.Address;
import io.millrace.engine.LayerState;
import io.millrace.policy.internal.Hashes;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Names a backend's address in eight bytes of user data. With direct return nothing else tells where a connection has
 * been going.
 *
 * <pre>
 *  | tag (15), IPv6 (1) | the IPv4 address, or a hash of the IPv6 one (48) |
 * </pre>
 *
 * <p>An IPv6 address does not fit, so each engine remembers those that have had connections, for the time when no policy
 * lists them. That is a lock-free cache of 65,536, in sets of 8.
 */
public final class BackendIds {
    public static final LayerState<BackendIds> STATE = LayerState.of(BackendIds::new);

    private static final int TAG_SHIFT = 49;
    private static final long TAG = 0x2ba1L << TAG_SHIFT;
    private static final long IPV6 = 1L << 48;

    private static final int CAPACITY = 1 << 16;
    private static final int WAYS = 8;

    private final AtomicReferenceArray<@Nullable Address> remembered = new AtomicReferenceArray<>(CAPACITY);

    private BackendIds() {}

    public static long of(int version, long high, long low) {
        return TAG | (version == 4 ? low : IPV6 | Hashes.of(high, low, 0) & IPV6 - 1);
    }

    public static boolean isId(long userData) {
        return (userData ^ TAG) >>> TAG_SHIFT == 0;
    }

    public static boolean isIpv6(long id) {
        return (id & IPV6) != 0;
    }

    /** As {@link Address#low}. */
    public static long ipv4Of(long id) {
        return Integer.toUnsignedLong((int) id);
    }

    /** It allocates the first time that it meets an IPv6 address. */
    public void remember(long high, long low) {
        long id = of(6, high, low);
        if (recall(id) != null) {
            return;
        }
        Address address = Address.of(6, high, low);
        for (int way = 0; way < WAYS; way++) {
            if (remembered.compareAndSet(setOf(id) + way, null, address)) {
                return;
            }
        }
        remembered.set(setOf(id) + ((int) id & WAYS - 1), address);
    }

    public @Nullable Address recall(long id) {
        for (int way = 0; way < WAYS; way++) {
            Address address = remembered.get(setOf(id) + way);
            if (address == null || of(6, address.high(), address.low()) == id) {
                return address;
            }
        }
        return null;
    }

    private static int setOf(long id) {
        return (int) id & CAPACITY - WAYS;
    }
}
