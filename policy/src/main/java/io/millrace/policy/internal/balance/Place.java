package io.millrace.policy.internal.balance;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;

/** How a user names a backend: by an endpoint, or by an address alone, whose port is then {@link Headers#ABSENT}. */
public record Place(Address address, int port) {
    /** Reads {@code 10.0.0.7}, {@code 10.0.0.7:80}, {@code fd00::7} or {@code [fd00::7]:80}. */
    public static Place of(String text) {
        int colon = text.indexOf(':');
        if (text.startsWith("[") || (colon >= 0 && colon == text.lastIndexOf(':'))) {
            Endpoint endpoint = Endpoint.of(text);
            return new Place(endpoint.address(), endpoint.port());
        }
        return new Place(Address.of(text), Headers.ABSENT);
    }

    public static boolean isUnspecified(Address address) {
        return (address.high() | address.low()) == 0;
    }

    /** Whether it is for multicast or broadcast. */
    public static boolean isGroup(Address address) {
        return address.version() == 4
                ? address.low() >>> 28 == 0xe || address.low() == 0xffff_ffffL
                : address.high() >>> 56 == 0xff;
    }

    public boolean hasPort() {
        return port != Headers.ABSENT;
    }

    public boolean covers(Address other, int otherPort) {
        return address.equals(other) && (!hasPort() || port == otherPort);
    }

    @Override
    public String toString() {
        return hasPort() ? new Endpoint(address, port).toString() : address.toString();
    }
}
