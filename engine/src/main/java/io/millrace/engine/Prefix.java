package io.millrace.engine;

import io.millrace.engine.internal.match.Numbers;
import org.jspecify.annotations.Nullable;

/** The addresses of one family that share their leading bits. Immutable. */
public final class Prefix {
    private final Address address;
    private final int length;
    private final long highMask;
    private final long lowMask;

    private Prefix(Address address, int length) {
        int hostBits = bitsOf(address) - length;
        highMask = allBut(hostBits - Long.SIZE);
        lowMask = allBut(hostBits);
        this.address = Address.of(address.version(), address.high() & highMask, address.low() & lowMask);
        this.length = length;
    }

    /**
     * Reads {@code 10.0.0.0/8} or {@code 2001:db8::/32}. A bare address is a prefix of full length.
     *
     * @throws IllegalArgumentException if the address or length is bad, or a bit is set beyond the length
     */
    public static Prefix of(String text) {
        int slash = text.indexOf('/');
        Address address = Address.of(slash < 0 ? text : text.substring(0, slash));
        int bits = bitsOf(address);
        int length = slash < 0 ? bits : Numbers.decimal(text.substring(slash + 1));
        if (length < 0 || length > bits) {
            throw new IllegalArgumentException("%s is not a prefix: the length after / must be 0 to %d for IPv%d"
                    .formatted(Numbers.quote(text), bits, address.version()));
        }
        Prefix prefix = new Prefix(address, length);
        if (!prefix.address.equals(address)) {
            throw new IllegalArgumentException("%s has host bits set; write %s for the network, or %s for the host"
                    .formatted(Numbers.quote(text), prefix, address));
        }
        return prefix;
    }

    /** The lowest address. */
    public Address address() {
        return address;
    }

    /** How many leading bits are fixed: up to 32 for IPv4, and 128 for IPv6. */
    public int length() {
        return length;
    }

    /** Takes the parts of an {@link Address}, and allocates nothing. False for the other family. */
    public boolean contains(int version, long high, long low) {
        return version == address.version() && (high & highMask) == address.high() && (low & lowMask) == address.low();
    }

    /** False for the other family, also for an IPv4-mapped IPv6 address in an IPv4 prefix. */
    public boolean contains(Address other) {
        return contains(other.version(), other.high(), other.low());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Prefix that && length == that.length && address.equals(that.address);
    }

    @Override
    public int hashCode() {
        return 31 * address.hashCode() + length;
    }

    @Override
    public String toString() {
        return address + "/" + length;
    }

    private static int bitsOf(Address address) {
        return address.version() == 4 ? 32 : 128;
    }

    private static long allBut(int lowBits) {
        return lowBits >= Long.SIZE ? 0 : -1L << Math.max(0, lowBits);
    }
}
