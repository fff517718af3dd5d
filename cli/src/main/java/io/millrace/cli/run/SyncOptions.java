package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.UsageException;
import io.millrace.engine.Endpoint;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that make {@code run} one side of a pair. */
final class SyncOptions {
    private static final int MIN_KEY_CHARACTERS = 32;
    private static final int MAX_KEY_BYTES = 4096;

    @Option(
            names = "--sync-listen",
            paramLabel = "ADDRESS:PORT",
            description = "Be one side of a pair that shares its connections, and hear the other at this UDP port.")
    @Nullable
    String listen;

    @Option(names = "--sync-peer", paramLabel = "ADDRESS:PORT", description = "The other side's --sync-listen.")
    @Nullable
    String peer;

    @Option(
            names = "--sync-key",
            paramLabel = "FILE",
            description = "The secret that both sides have, as from 'openssl rand -hex 32'.")
    @Nullable
    FileName keyFile;

    @Option(names = "--standby", description = "Forward nothing until 'millrace promote'.")
    boolean standby;

    boolean isPaired() {
        return listen != null;
    }

    /** Throws {@link UsageException} for flags that are wrong regardless of the system. */
    void check() {
        if (listen == null && peer == null && keyFile == null && !standby) {
            return;
        }
        if (listen == null || peer == null || keyFile == null) {
            throw new UsageException("a pair needs %s too"
                    .formatted(
                            listen == null
                                    ? "--sync-listen ADDRESS:PORT"
                                    : peer == null ? "--sync-peer ADDRESS:PORT" : "--sync-key FILE"));
        }
        listenAddress();
        peerAddress();
    }

    InetSocketAddress listenAddress() {
        return address("--sync-listen", Objects.requireNonNull(listen));
    }

    InetSocketAddress peerAddress() {
        return address("--sync-peer", Objects.requireNonNull(peer));
    }

    /** The file's text without the white space round it, so that a key survives being pasted into any editor. */
    byte[] readKey() throws CommandException {
        FileName file = Objects.requireNonNull(keyFile);
        byte[] bytes;
        boolean exposed;
        try (InputStream in = Files.newInputStream(file.path())) {
            bytes = in.readNBytes(MAX_KEY_BYTES + 1);
            exposed = Files.getPosixFilePermissions(file.path()).contains(PosixFilePermission.OTHERS_READ);
        } catch (IOException e) {
            throw new CommandException(file.text() + ": " + Messages.reason(e), e);
        }
        String key;
        try {
            key = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw badKey("is not UTF-8 text");
        }
        key = key.replace('\uFEFF', ' ').strip();
        if (bytes.length > MAX_KEY_BYTES
                || key.length() < MIN_KEY_CHARACTERS
                || key.chars().anyMatch(c -> c < ' ')) {
            throw badKey("must be one line of %d to %d characters".formatted(MIN_KEY_CHARACTERS, MAX_KEY_BYTES));
        }
        if (exposed) {
            throw new CommandException(file.text() + ": every user can read the key; run 'chmod o-r' on it");
        }
        return key.getBytes(UTF_8);
    }

    private CommandException badKey(String fault) {
        return new CommandException("%s: the key %s; make one with 'openssl rand -hex 32'"
                .formatted(Objects.requireNonNull(keyFile).text(), fault));
    }

    /** It never makes a DNS lookup. */
    private static InetSocketAddress address(String flag, String text) {
        try {
            Endpoint at = Endpoint.of(text.replaceFirst("%.*]", "]"));
            InetAddress host = InetAddress.getByName(at.address().toString());
            if (at.address().version() == 6 && host.isLinkLocalAddress()) {
                throw new UsageException(flag + " cannot be link-local; give the link an address such as fd00::1");
            }
            return new InetSocketAddress(host, at.port());
        } catch (IllegalArgumentException | UnknownHostException e) {
            throw new UsageException(flag + " must be like 192.0.2.1:7400 or [2001:db8::1]:7400, not " + text);
        }
    }
}
