package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.util.Arrays;

/**
 * The bytes that follow the Chronicle Map in a segment's file. Rewriting them, in one system call, commits the pages
 * that they count.
 *
 * @param generation that of the owner that wrote the segment; a record's name is unique only within a generation
 * @param epochNanos when the owner was last known to be alive
 * @param checkedBytes how much of the map {@code crc} covers: its header while it is written, and all of it once sealed
 */
record Trailer(long number, long generation, long epochNanos, int pages, int mapBytes, int checkedBytes, int crc) {
    static final Format FORMAT = Format.of("MILLPART", 3 * Long.BYTES + 4 * Integer.BYTES);

    /** A later format's trailer may have another length, so it is sought anywhere in a file's last bytes. */
    static void refuseNewer(byte[] tail, Source source) throws StateException {
        for (int at = 0; at < tail.length; at++) {
            if (tail[at] == FORMAT.magic().charAt(0)) {
                byte[] candidate = Arrays.copyOfRange(tail, at, tail.length);
                if (Format.isIntact(candidate)) {
                    FORMAT.refuseNewer(candidate, source);
                }
            }
        }
    }

    static Trailer decode(byte[] data, Source source) throws StateException {
        var fields = FORMAT.open(data, source);
        return new Trailer(
                fields.getLong(),
                fields.getLong(),
                fields.getLong(),
                fields.getInt(),
                fields.getInt(),
                fields.getInt(),
                fields.getInt());
    }

    byte[] encode() {
        var fields = FORMAT.begin().putLong(number).putLong(generation).putLong(epochNanos);
        return FORMAT.finish(
                fields.putInt(pages).putInt(mapBytes).putInt(checkedBytes).putInt(crc));
    }

    Trailer committing(int pageCount, long time) {
        return new Trailer(number, generation, time, pageCount, mapBytes, checkedBytes, crc);
    }

    Trailer sealed(int mapCrc) {
        return new Trailer(number, generation, epochNanos, pages, mapBytes, mapBytes, mapCrc);
    }
}
