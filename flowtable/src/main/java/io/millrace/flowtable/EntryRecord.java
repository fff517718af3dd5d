package io.millrace.flowtable;

import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.flowtable.internal.Layout;
import io.millrace.hash.internal.Buffers;
import io.millrace.hash.internal.Memory;
import java.lang.ref.Reference;
import java.util.Objects;
import org.agrona.BitUtil;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * An entry's record, padded so that it straddles no more cache lines than it must.
 *
 * <pre>
 *  | key, zero-padded to whole words and at least two | last seen, ns | value |
 * </pre>
 */
final class EntryRecord {
    final int keyBytes;
    final int keyWords;
    final int valueBytes;
    final int lastSeenOffset;
    final int valueOffset;

    EntryRecord(int keyBytes, int valueBytes) {
        this.keyBytes = keyBytes;
        this.valueBytes = valueBytes;
        keyWords = Math.max(2, (keyBytes + 7) / 8);
        lastSeenOffset = keyWords * Long.BYTES;
        valueOffset = lastSeenOffset + Long.BYTES;
    }

    Layout layout() {
        int bytes = valueOffset + valueBytes;
        return new Layout(bytes <= 32 ? 32 : BitUtil.align(bytes, 64), keyWords, keyWords, 0);
    }

    /** The padding at {@code to} is zero, and stays so. */
    void copyKey(DirectBuffer key, int offset, long to) {
        copy(key, offset, to, keyBytes);
    }

    void copyKeys(DirectBuffer keys, int offset, int stride, int count, BurstLookup to) {
        if (stride == keyBytes && stride == keyWords * Long.BYTES && keys.byteArray() == null) {
            Objects.checkFromIndexSize(offset, count * stride, keys.capacity());
            long from = keys.addressOffset() + offset;
            for (long key = to.keys, end = to.key(count); key != end; key += to.keyStride, from += stride) {
                Memory.putLong(key, Memory.getLong(from));
                Memory.putLong(key + 8, Memory.getLong(from + 8));
                Memory.copyWords(from + 16, key + 16, keyWords - 2);
            }
            Reference.reachabilityFence(keys);
            return;
        }
        for (int i = 0; i < count; i++) {
            copyKey(keys, offset + i * stride, to.key(i));
        }
    }

    static void copy(long from, MutableDirectBuffer to, int offset, int bytes) {
        Buffers.requireWritable(to, offset, bytes);
        for (int at = 0; at < bytes; at++) {
            to.putByte(offset + at, (byte) Memory.u8(from + at));
        }
    }

    static void copy(DirectBuffer from, int offset, long to, int bytes) {
        Objects.checkFromIndexSize(offset, bytes, from.capacity());
        int at = 0;
        for (; at + Long.BYTES <= bytes; at += Long.BYTES) {
            Memory.putLong(to + at, from.getLong(offset + at));
        }
        for (; at < bytes; at++) {
            Memory.put8(to + at, from.getByte(offset + at));
        }
    }
}
