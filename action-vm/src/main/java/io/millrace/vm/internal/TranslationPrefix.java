package io.millrace.vm.internal;

import io.millrace.parser.Addresses;

/**
 * An IPv6 prefix under which IPv4 addresses are embedded (RFC 6052, 2.2). The address follows the prefix, stepping over
 * bits 64 to 71. Addresses are in halves, and an IPv4 one is the low 32 bits of a long.
 */
public record TranslationPrefix(long high, long low, int length) {
    private static final int LONGEST = 96;
    /** The bits of the low half that follow the reserved byte. */
    private static final int AFTER_RESERVED = 56;

    private static final long IPV4 = 0xffff_ffffL;

    public TranslationPrefix {
        if (length != LONGEST && (length < 32 || length > 64 || length % 8 != 0)) {
            throw new IllegalArgumentException(
                    "a translation prefix is /32, /40, /48, /56, /64 or /96, not /" + length);
        }
        Source mask = Source.prefixMask(128, length);
        if ((high & ~mask.high() | low & ~mask.low() | low >>> AFTER_RESERVED) != 0) {
            throw new IllegalArgumentException("a translation prefix has zeros past its length and in bits 64 to 71");
        }
    }

    public boolean contains(long addressHigh, long addressLow) {
        return length == LONGEST
                ? addressHigh == high && (addressLow & ~IPV4) == low
                : (addressHigh ^ high) >>> (Long.SIZE - length) == 0;
    }

    public long embedHigh(long ipv4) {
        return length == LONGEST ? high : high | ipv4 >>> bitsInLowHalf();
    }

    public long embedLow(long ipv4) {
        if (length == LONGEST) {
            return low | ipv4;
        }
        return (ipv4 & ((1L << bitsInLowHalf()) - 1)) << (AFTER_RESERVED - bitsInLowHalf());
    }

    /** Only for an address that the prefix {@link #contains}. */
    public long extract(long addressHigh, long addressLow) {
        if (length == LONGEST) {
            return addressLow & IPV4;
        }
        long tail = addressLow >>> (AFTER_RESERVED - bitsInLowHalf()) & ((1L << bitsInLowHalf()) - 1);
        return (addressHigh << bitsInLowHalf() | tail) & IPV4;
    }

    @Override
    public String toString() {
        return Addresses.format(6, high, low) + "/" + length;
    }

    private int bitsInLowHalf() {
        return length - Integer.SIZE;
    }
}
