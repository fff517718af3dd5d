package io.millrace.bench;

/** The Internet checksum's arithmetic (RFC 1071). A sum is kept unfolded, and adding {@code ~x} takes x out of it. */
final class Checksum {
    private Checksum() {}

    static long word(int value) {
        return Integer.toUnsignedLong(value);
    }

    /** The sum that the checksum field at this address stands for. */
    static long sumOf(long field) {
        return (char) ~Slots.get16(field);
    }

    /** The checksum field for a sum of fewer than 65,536 words. */
    static int of(long sum) {
        long folded = (sum & 0xffff) + (sum >>> 16 & 0xffff) + (sum >>> 32);
        folded = (folded & 0xffff) + (folded >>> 16);
        return (char) ~(folded + (folded >>> 16));
    }
}
