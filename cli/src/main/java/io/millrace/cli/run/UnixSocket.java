package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Function;
import com.sun.jna.LastErrorException;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;

/**
 * A Unix-domain socket through the C library, because the JDK's have neither datagrams nor abstract names. A name is a
 * path, or abstract if it starts with {@code @}.
 */
final class UnixSocket implements AutoCloseable {
    private static final int AF_UNIX = 1;
    private static final int SOCK_STREAM = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int SOL_SOCKET = 1;
    private static final int SO_SNDTIMEO = 21;

    private final int descriptor;

    private UnixSocket(int type) throws IOException {
        descriptor = call("socket", AF_UNIX, type, 0);
    }

    /** A stream socket that holds the name until it is closed. */
    static UnixSocket boundTo(String name) throws IOException {
        byte[] address = address(name);
        var socket = new UnixSocket(SOCK_STREAM);
        try {
            call("bind", socket.descriptor, address, address.length);
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    /** Sends one datagram. If the receiver's queue is full, it waits for room, for the whole seconds of {@code timeout}. */
    static void send(String name, String text, Duration timeout) throws IOException {
        byte[] address = address(name);
        byte[] message = text.getBytes(UTF_8);
        long[] timeval = {timeout.toSeconds(), 0};
        try (var socket = new UnixSocket(SOCK_DGRAM)) {
            call("setsockopt", socket.descriptor, SOL_SOCKET, SO_SNDTIMEO, timeval, timeval.length * Long.BYTES);
            call("sendto", socket.descriptor, message, (long) message.length, 0, address, address.length);
        }
    }

    @Override
    public void close() {
        library().getFunction("close").invokeInt(new Object[] {descriptor});
    }

    /** A {@code sockaddr_un} of exactly the name's length, since any padding would be part of an abstract name. */
    private static byte[] address(String name) {
        byte[] path = name.replaceFirst("^@", "\0").getBytes(UTF_8);
        return ByteBuffer.allocate(Short.BYTES + path.length)
                .order(ByteOrder.nativeOrder())
                .putShort((short) AF_UNIX)
                .put(path)
                .array();
    }

    private static int call(String function, Object... arguments) throws IOException {
        try {
            return library().getFunction(function, Function.THROW_LAST_ERROR).invokeInt(arguments);
        } catch (LastErrorException e) {
            throw new IOException(
                    library().getFunction("strerror").invokeString(new Object[] {e.getErrorCode()}, false), e);
        }
    }

    private static NativeLibrary library() {
        return NativeLibrary.getInstance(Platform.C_LIBRARY_NAME);
    }
}
