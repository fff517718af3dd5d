package io.millrace.store.internal;

import io.millrace.store.StateException;

/**
 * The range of segments that make up the state. Any other segment file is left over or unfinished, unless a power cut
 * has left the index out of date.
 *
 * @param generation rises each time a process is about to forward
 * @param last one less than {@code first} while there is no segment
 */
record Index(long generation, long first, long last) {
    static final Format FORMAT = Format.of("MILLSTAT", 3 * Long.BYTES);
    static final Index EMPTY = new Index(0, 1, 0);

    static Index decode(byte[] data, Source source) throws StateException {
        // Trust the format number only if the checksum is right, because damage could have changed it.
        if (Format.isIntact(data)) {
            FORMAT.refuseNewer(data, source);
        }
        var fields = FORMAT.open(data, source);
        var index = new Index(fields.getLong(), fields.getLong(), fields.getLong());
        if (index.first < 1 || index.last < index.first - 1 || index.last == Long.MAX_VALUE) {
            throw source.corrupt("its segment numbers are out of order");
        }
        return index;
    }

    byte[] encode() {
        return FORMAT.finish(FORMAT.begin().putLong(generation).putLong(first).putLong(last));
    }
}
