package io.millrace.cli.live;

import java.net.InetAddress;
import java.net.UnknownHostException;

/** Each tool spells IPv6 its own way, so addresses are compared as values. */
final class Addresses {
    private Addresses() {}

    static InetAddress of(String literal) {
        try {
            // In brackets, text that is no address is an error instead of a name to look up.
            return InetAddress.getByName(literal.contains(":") ? "[" + literal + "]" : "[::ffff:" + literal + "]");
        } catch (UnknownHostException e) {
            throw new AssertionError("not an address: " + literal, e);
        }
    }

    static String endpoint(String address, int port) {
        return (address.contains(":") ? "[" + address + "]" : address) + ":" + port;
    }
}
