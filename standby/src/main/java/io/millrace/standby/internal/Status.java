package io.millrace.standby.internal;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * All that a side says of itself, a hundred times a second. It states and never commands, so either side can act on the
 * latest alone. A <i>stamp</i> is microseconds since 1970, or one more than the latest stamp heard if that is later.
 *
 * @param process a random number that names the sender until it exits
 * @param promotion the stamp of its promotion, or 0 if it has been demoted
 * @param currentAt the stamp at which its connections were last known to be the pair's, or 0 if never
 * @param origin the stamp at which some side began those connections from an empty table, or 0 if that is unknown
 * @param forwarding whether it forwards; for a moment both may
 * @param wants the number of the copy that it is taking, or 0
 * @param hasCopy whether that copy is whole
 * @param applied the last of the peer's marks that it has reached
 * @param serving the number of the peer's copy that the records around this status belong to, or 0
 * @param mark rises when all changes up to some moment have been sent; 0 until the copy has been sent whole
 * @param drained whether that moment came after it had stopped forwarding
 * @param lagMicros the age of the last moment that the peer has reached
 * @param connections how many it has
 * @param maxConnections how many its table has room for
 */
public record Status(
        long process,
        long promotion,
        long currentAt,
        long origin,
        boolean forwarding,
        long wants,
        boolean hasCopy,
        long applied,
        long serving,
        long mark,
        boolean drained,
        long lagMicros,
        int connections,
        int maxConnections) {
    public static final byte KIND = 1;

    private static final int BYTES = 2 + 9 * Long.BYTES + 2 * Integer.BYTES;
    private static final int FORWARDING = 1;
    private static final int HAS_COPY = 2;
    private static final int DRAINED = 4;

    /** Leaves room for every later stamp. */
    private static final long MAX_STAMP = 1L << 62;

    public ByteBuffer encode() {
        return ByteBuffer.allocate(BYTES)
                .put(KIND)
                .put((byte) ((forwarding ? FORWARDING : 0) | (hasCopy ? HAS_COPY : 0) | (drained ? DRAINED : 0)))
                .putLong(process)
                .putLong(promotion)
                .putLong(currentAt)
                .putLong(origin)
                .putLong(wants)
                .putLong(applied)
                .putLong(serving)
                .putLong(mark)
                .putLong(lagMicros)
                .putInt(connections)
                .putInt(maxConnections)
                .flip();
    }

    /** Null if it is malformed. */
    static @Nullable Status decode(ByteBuffer in) {
        if (in.limit() != BYTES) {
            return null;
        }
        int flags = in.position(1).get();
        long process = in.getLong();
        long promotion = in.getLong();
        long currentAt = in.getLong();
        long origin = in.getLong();
        long wants = in.getLong();
        long applied = in.getLong();
        long serving = in.getLong();
        long mark = in.getLong();
        if (Long.compareUnsigned(promotion | currentAt | origin, MAX_STAMP) >= 0) {
            return null;
        }
        return new Status(
                process,
                promotion,
                currentAt,
                origin,
                (flags & FORWARDING) != 0,
                wants,
                (flags & HAS_COPY) != 0,
                applied,
                serving,
                mark,
                (flags & DRAINED) != 0,
                in.getLong(),
                in.getInt(),
                in.getInt());
    }
}
