package io.millrace.testkit;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.StringJoiner;

/** An address and perhaps a port: {@code 10.0.0.5}, {@code 10.0.0.5:80}, {@code fd00::5} or {@code [fd00::5]:80}. */
final class Endpoint {
    static final int NO_PORT = -1;

    final byte[] address;
    final int port;

    Endpoint(byte[] address, int port) {
        this.address = address;
        this.port = port;
    }

    static Endpoint parse(String text) {
        int colon = text.lastIndexOf(':');
        boolean hasPort = text.startsWith("[") ? text.contains("]:") : colon >= 0 && colon == text.indexOf(':');
        String host = hasPort ? text.substring(0, colon) : text;
        return new Endpoint(literal(host), hasPort ? port(text, text.substring(colon + 1)) : NO_PORT);
    }

    private static int port(String endpoint, String digits) {
        if (!digits.matches("\\d{1,5}") || Integer.parseInt(digits) > 0xffff) {
            throw new IllegalArgumentException(endpoint + " does not end in a port from 0 to 65535");
        }
        return Integer.parseInt(digits);
    }

    private static byte[] literal(String host) {
        boolean ipv6 = host.contains(":");
        if (!ipv6 && !host.matches("((25[0-5]|2[0-4]\\d|1?\\d?\\d)\\.){3}(25[0-5]|2[0-4]\\d|1?\\d?\\d)")) {
            throw new IllegalArgumentException(host + " is not an IP address");
        }
        try {
            // Brackets make the JDK refuse a bad literal instead of looking it up.
            byte[] address = InetAddress.getByName(ipv6 && !host.startsWith("[") ? "[" + host + "]" : host)
                    .getAddress();
            return ipv6 && address.length == 4
                    ? new Bytes().zeros(10).u16(0xffff).put(address).toArray()
                    : address;
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException(host + " is not an IP address", e);
        }
    }

    boolean isIpv6() {
        return address.length == 16;
    }

    int portOr(int fallback) {
        return port == NO_PORT ? fallback : port;
    }

    @Override
    public String toString() {
        String host = isIpv6() ? ipv6Text() : ipv4Text();
        if (port == NO_PORT) {
            return host;
        }
        return (isIpv6() ? "[" + host + "]" : host) + ":" + port;
    }

    private String ipv4Text() {
        var text = new StringJoiner(".");
        for (byte part : address) {
            text.add(Integer.toString(part & 0xff));
        }
        return text.toString();
    }

    /** RFC 5952: the first longest run of two or more zero groups becomes "::". */
    private String ipv6Text() {
        int longest = 1;
        int longestEnd = 0;
        int run = 0;
        for (int group = 0; group < 8; group++) {
            run = Bytes.u16(address, 2 * group) == 0 ? run + 1 : 0;
            if (run > longest) {
                longest = run;
                longestEnd = group + 1;
            }
        }
        return longestEnd == 0 ? groups(0, 8) : groups(0, longestEnd - longest) + "::" + groups(longestEnd, 8);
    }

    private String groups(int from, int to) {
        var text = new StringJoiner(":");
        for (int group = from; group < to; group++) {
            text.add(Integer.toHexString(Bytes.u16(address, 2 * group)));
        }
        return text.toString();
    }
}
