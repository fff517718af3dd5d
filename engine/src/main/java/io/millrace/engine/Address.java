package io.millrace.engine;

import io.millrace.parser.Addresses;
import io.millrace.parser.internal.IpLiteral;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An IPv4 or IPv6 address. Immutable; whatever is not an address is an {@link IllegalArgumentException}. */
public final class Address {
    private final int version;
    private final long high;
    private final long low;

    private Address(IpLiteral ip) {
        version = ip.version();
        high = ip.high();
        low = ip.low();
    }

    /** Reads a literal such as {@code 192.0.2.1} or {@code 2001:db8::1}. Never looks up a name. */
    public static Address of(String literal) {
        return new Address(IpLiteral.parse(literal));
    }

    /** For version 4, only the low 32 bits of {@code low} may be set. */
    public static Address of(int version, long high, long low) {
        return new Address(new IpLiteral(version, high, low));
    }

    /** Its name and scope are left out. */
    public static Address of(InetAddress address) {
        ByteBuffer bytes = ByteBuffer.wrap(address.getAddress());
        return bytes.capacity() == Integer.BYTES ? ipv4(bytes.getInt()) : of(6, bytes.getLong(), bytes.getLong());
    }

    /** The first octet is the most significant. */
    public static Address ipv4(int bits) {
        return of(4, 0, Integer.toUnsignedLong(bits));
    }

    /** 4 or 6. */
    public int version() {
        return version;
    }

    /** The first 64 bits of an IPv6 address; 0 for IPv4. */
    public long high() {
        return high;
    }

    /** The last 64 bits of an IPv6 address, or the 32 bits of an IPv4 one, unsigned. */
    public long low() {
        return low;
    }

    /** In network order: 4 bytes or 16, as {@link InetAddress#getByAddress(byte[])} takes them. */
    public byte[] toBytes() {
        return version == 4
                ? ByteBuffer.allocate(Integer.BYTES).putInt((int) low).array()
                : ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Address that && version == that.version && high == that.high && low == that.low;
    }

    @Override
    public int hashCode() {
        return Long.hashCode((high * 0x9e3779b97f4a7c15L + low) * 0x9e3779b97f4a7c15L + version);
    }

    /** Dotted decimal, or the form of RFC 5952. */
    @Override
    public String toString() {
        return Addresses.format(version, high, low);
    }
}
