package io.millrace.store.internal;

import io.millrace.store.StateException;

/**
 * Which segments are the state. Any other segment file is left over, or is not finished.
 *
 * @param generation rises with each owner
 * @param last one less than {@code first} while there is no segment
 */
record Index(long generation, long first, long last) {
    static final Format FORMAT = Format.of("MILLSTAT", 3 * Long.BYTES);
    static final Index EMPTY = new Index(0, 1, 0);

    static Index decode(byte[] data, Source source) throws StateException {
        if (Format.isIntact(data)) { // otherwise the format's number may be the damage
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
