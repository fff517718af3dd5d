package io.millrace.hash;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

final class Tuples {
    private Tuples() {}

    /** The input of RSS: both addresses, then both ports. */
    static UnsafeBuffer tuple(String source, int sourcePort, String destination, int destinationPort) {
        byte[] from = address(source);
        var bytes = ByteBuffer.allocate(2 * from.length + 4).put(from).put(address(destination));
        return new UnsafeBuffer(bytes.putShort((short) sourcePort)
                .putShort((short) destinationPort)
                .array());
    }

    private static byte[] address(String literal) {
        try {
            return InetAddress.getAllByName(literal)[0].getAddress();
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException(literal, e);
        }
    }
}
