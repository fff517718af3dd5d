package io.millrace.ipfix.internal;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Appends messages to a file (RFC 5655). A regular file is opened anew for each, so that it can be rotated, and one that
 * is empty gets the templates first. A pipe or a device stays open, since closing it would end its reader's input.
 */
public final class FileTransport extends Transport {
    /** Large enough that opening the file costs little, and small enough to pass on later as a datagram. */
    private static final int MAX_MESSAGE_BYTES = 16_384;

    private final Path path;
    private final boolean isStream;
    private @Nullable FileChannel stream;

    public FileTransport(Path path) throws IOException {
        this.path = path;
        isStream = Files.exists(path) && !Files.isRegularFile(path) && !Files.isDirectory(path);
        if (!isStream) { // opening a pipe waits for its reader
            open().close();
            requireIpfix();
        }
    }

    @Override
    int maxMessageBytes() {
        return MAX_MESSAGE_BYTES;
    }

    @Override
    boolean isReliable() {
        return true;
    }

    @Override
    long templateIntervalNanos() {
        return Long.MAX_VALUE;
    }

    @Override
    void send(Message message, boolean withTemplates) throws IOException {
        if (isStream) {
            sendToStream(message, withTemplates);
        } else {
            append(message, withTemplates);
        }
    }

    @Override
    public void close() throws IOException {
        FileChannel open = stream;
        stream = null;
        if (open != null) {
            open.close();
        }
    }

    private void append(Message message, boolean withTemplates) throws IOException {
        try (FileChannel file = open()) {
            long size = file.size();
            try {
                write(file, message, withTemplates || size == 0);
            } catch (IOException e) {
                file.truncate(size); // a full disk may have cut the message, which would hide all that follow
                throw e;
            }
        }
    }

    private void sendToStream(Message message, boolean withTemplates) throws IOException {
        try {
            if (stream == null) {
                stream = open();
            }
            write(stream, message, withTemplates);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    private static void write(FileChannel file, Message message, boolean withTemplates) throws IOException {
        if (withTemplates) {
            for (Message templates : message.templates()) {
                write(file, templates.bytes());
            }
        }
        if (message.records() > 0) {
            write(file, message.bytes());
        }
    }

    /** A message goes in one write, because during an upgrade the successor appends to the same file. */
    private static void write(FileChannel file, ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining()) {
            file.write(bytes);
        }
    }

    /** The records reveal who talks to whom, so a new file is its owner's alone. */
    private FileChannel open() throws IOException {
        FileAttribute<?>[] ownerOnly =
                path.getFileSystem().supportedFileAttributeViews().contains("posix")
                        ? new FileAttribute<?>[] {
                            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))
                        }
                        : new FileAttribute<?>[0];
        return FileChannel.open(path, Set.of(CREATE, WRITE, APPEND), ownerOnly);
    }

    private void requireIpfix() throws IOException {
        try (InputStream in = Files.newInputStream(path)) {
            ByteBuffer start = ByteBuffer.wrap(in.readNBytes(Short.BYTES));
            if (start.hasRemaining()
                    && (start.remaining() < Short.BYTES || start.getShort() != Message.IPFIX_VERSION)) {
                throw new IOException("it holds something other than IPFIX; name another file");
            }
        }
    }
}
