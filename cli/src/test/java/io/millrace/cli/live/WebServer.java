package io.millrace.cli.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Namespace;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The far end of curl, on every address of its namespace.
 *
 * <ul>
 *   <li>{@code /who} answers "CLIENT-ADDRESS CLIENT-PORT SERVER-ADDRESS", as it sees them.
 *   <li>{@code /bulk} answers {@link #bulk()}.
 *   <li>{@code /stream?FILE} sends until FILE exists, and then prints "sent DIGEST".
 * </ul>
 */
final class WebServer {
    static final int PORT = 8080;
    /** Served like the other, so that only a policy can make a connection to them fail. */
    static final int DENIED_PORT = 8023;

    static final int REJECTED_PORT = 8025;

    private static final int CHUNK_BYTES = 32 << 10;
    private static final long CHUNK_PAUSE_NANOS = 10_000_000;
    private static final int MAX_CHUNKS = 1 << 15;

    private WebServer() {}

    /** It serves its own ports and these, once it says "listening". */
    static Child start(Namespace host, Object... morePorts) {
        return host.startJava(WebServer.class, List.of("-Dsun.net.httpserver.nodelay=true"), morePorts);
    }

    static byte[] bulk() {
        var bytes = new byte[1 << 20];
        new Random(1).nextBytes(bytes);
        return bytes;
    }

    static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws IOException {
        List<Integer> ports = new ArrayList<>(List.of(PORT, DENIED_PORT, REJECTED_PORT));
        Stream.of(args).map(Integer::valueOf).forEach(ports::add);
        for (int port : ports) {
            var server = HttpServer.create(new InetSocketAddress(port), 0);
            server.createContext(
                    "/who", exchange -> answer(exchange, who(exchange).getBytes(UTF_8)));
            server.createContext("/bulk", exchange -> answer(exchange, bulk()));
            server.createContext("/stream", WebServer::stream);
            server.setExecutor(Executors.newCachedThreadPool());
            server.start();
        }
        System.out.println("listening");
    }

    private static String who(HttpExchange exchange) {
        InetSocketAddress client = exchange.getRemoteAddress();
        return client.getAddress().getHostAddress() + " " + client.getPort() + " "
                + exchange.getLocalAddress().getAddress().getHostAddress();
    }

    private static void answer(HttpExchange exchange, byte[] body) throws IOException {
        exchange.sendResponseHeaders(200, body.length);
        try (OutputStream out = exchange.getResponseBody()) {
            out.write(body);
        }
    }

    private static void stream(HttpExchange exchange) throws IOException {
        System.out.println("streaming to " + who(exchange));
        Path enough = Path.of(exchange.getRequestURI().getQuery());
        var random = new Random(2);
        var chunk = new byte[CHUNK_BYTES];
        MessageDigest digest = sha256();
        exchange.sendResponseHeaders(200, 0);
        try (OutputStream out = exchange.getResponseBody()) {
            for (int i = 0; i < MAX_CHUNKS && !Files.exists(enough); i++) {
                random.nextBytes(chunk);
                digest.update(chunk);
                out.write(chunk);
                LockSupport.parkNanos(CHUNK_PAUSE_NANOS);
            }
        }
        System.out.println("sent " + HexFormat.of().formatHex(digest.digest()));
    }
}
