package io.millrace.hash.internal;

import java.lang.ref.Reference;

/**
 * Toeplitz by table. The hash is linear over XOR, so it is the XOR of each input byte's own hash, and those are
 * computed once: 256 values for each position.
 */
public final class ToeplitzTable {
    private static final int ROW_BYTES = 256 * Integer.BYTES;

    private final Scratch table;
    private final long rows;

    public ToeplitzTable(byte[] key) {
        int positions = key.length - Integer.BYTES;
        table = new Scratch(positions * ROW_BYTES);
        rows = table.address;
        for (int position = 0; position < positions; position++) {
            long window = 0;
            for (int i = 0; i <= Integer.BYTES; i++) {
                window = window << 8 | (key[position + i] & 0xff);
            }
            long row = rows + (long) position * ROW_BYTES;
            for (int value = 1; value < 256; value++) {
                int lowestBit = (int) (window >>> (1 + Integer.numberOfTrailingZeros(value)));
                Memory.putInt(row + 4L * value, lowestBit ^ Memory.getInt(row + 4L * (value & (value - 1))));
            }
        }
    }

    /** The share of one input byte. The caller keeps {@code position} within the key. */
    public int ofByte(int position, int value) {
        int hash = entry(rows + (long) position * ROW_BYTES, 0, value & 0xff);
        Reference.reachabilityFence(table);
        return hash;
    }

    /** The share of the input's {@code index}th word, which lies at an address. Loading each byte beats shifting. */
    public int ofWord(int index, long address) {
        long first = rows + (long) index * Long.BYTES * ROW_BYTES;
        return entry(first, 0, Memory.u8(address))
                ^ entry(first, 1, Memory.u8(address + 1))
                ^ entry(first, 2, Memory.u8(address + 2))
                ^ entry(first, 3, Memory.u8(address + 3))
                ^ entry(first, 4, Memory.u8(address + 4))
                ^ entry(first, 5, Memory.u8(address + 5))
                ^ entry(first, 6, Memory.u8(address + 6))
                ^ entry(first, 7, Memory.u8(address + 7));
    }

    private static int entry(long firstRow, int row, long value) {
        return Memory.getInt(firstRow + (value << 2) + (long) row * ROW_BYTES);
    }
}
