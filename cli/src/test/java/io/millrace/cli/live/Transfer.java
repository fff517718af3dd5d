package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.live.Applications.Visit;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;

/** One curl download that lasts until it is told to finish, so that whatever a test does meanwhile is within it. */
final class Transfer {
    /** Outside the NAT's range, so that a gateway which forgot the connection would give it another outside port. */
    static final int CLIENT_PORT = 15000;

    static final int STRIDE_BYTES = 512 << 10;

    private final Lab lab;
    private final Child server;
    private final Path file;
    private final Child curl;

    Transfer(Applications client, Child server) {
        this.lab = client.lab();
        this.server = server;
        this.file = lab.path("transfer");
        this.curl = client.curl(
                Internet.SERVER_V4,
                WebServer.PORT,
                "/stream?" + lab.path("enough"),
                "--local-port",
                CLIENT_PORT,
                "--output",
                file);
    }

    Visit asTheServerSeesIt() {
        return Visit.parse(server.await("streaming to ").out().split("streaming to ", -1)[1]);
    }

    /** Waits until another half a megabyte has arrived. */
    void advance() {
        long goal = file.toFile().length() + STRIDE_BYTES;
        Patience.until(() -> file.toFile().length() >= goal || !curl.isAlive(), () -> "more bytes for " + curl);
        assertThat(curl.isAlive()).as("still running: %s", curl).isTrue();
    }

    void finishWithTheRightDigest() throws IOException {
        lab.write("enough", "");
        curl.succeed();
        MessageDigest received = WebServer.sha256();
        Files.copy(file, new DigestOutputStream(OutputStream.nullOutputStream(), received));
        String digest = HexFormat.of().formatHex(received.digest());
        assertThat(server.await("sent ").out()).contains("sent " + digest).containsOnlyOnce("streaming to");
    }
}
