package io.millrace.engine;

import io.millrace.parser.Addresses;
import io.millrace.parser.internal.IpLiteral;
import java.util.Objects;

/** An address and a port, written {@code 192.0.2.1:80} or {@code [2001:db8::1]:80}. */
public record Endpoint(Address address, int port) {
    public Endpoint {
        Objects.requireNonNull(address);
        if (port < 0 || port > 0xffff) {
            throw new IllegalArgumentException("a port must be 0 to 65535, not " + port);
        }
    }

    /**
     * Reads a literal; it never looks a name up.
     *
     * @throws IllegalArgumentException if the text is not one
     */
    public static Endpoint of(String text) {
        IpLiteral.WithPort parsed = IpLiteral.parseEndpoint(text);
        IpLiteral ip = parsed.ip();
        return new Endpoint(Address.of(ip.version(), ip.high(), ip.low()), parsed.port());
    }

    @Override
    public String toString() {
        return Addresses.endpoint(address.version(), address.high(), address.low(), port);
    }
}
