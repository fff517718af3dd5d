package io.millrace.cli.replay;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.PrivateFiles;
import io.millrace.engine.Port;
import io.millrace.parser.Link;
import io.millrace.ports.CaptureWriter;
import java.io.Closeable;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** A capture for each port that something leaves on. Only the last few used are open, so ports may be thousands. */
public final class PortFiles implements Closeable {
    static final int MAX_OPEN = 256;

    private final FileName folder;
    /** The least recently used comes first. */
    private final Map<String, CaptureWriter> open = new LinkedHashMap<>(16, 0.75f, true);

    private final Set<String> begun = new HashSet<>();

    private PortFiles(FileName folder) {
        this.folder = folder;
    }

    /** Makes the folder, and empties these ports' files in it, so that none shows an earlier run's packets. */
    public static PortFiles create(FileName folder, Map<String, Link> ports) throws IOException {
        try {
            if (!Files.isDirectory(folder.path())) {
                Files.createDirectories(folder.path());
            }
        } catch (IOException e) {
            throw new CommandException(folder, e);
        }
        for (Map.Entry<String, Link> port : ports.entrySet()) {
            FileName file = fileOf(folder, port.getKey());
            if (Files.isRegularFile(file.path())) {
                writer(file, port.getValue(), true).close();
            }
        }
        return new PortFiles(folder);
    }

    /** A policy file allows a port only a name that is safe for a file. */
    public static FileName fileOf(FileName folder, String port) {
        return new FileName(folder.text() + (folder.text().endsWith("/") ? "" : "/") + port + ".pcap");
    }

    /** Returns the port's writer, which is valid only until the next call. */
    CaptureWriter of(Port port) throws IOException {
        CaptureWriter writer = open.get(port.name());
        if (writer == null) {
            if (open.size() == MAX_OPEN) {
                closeOldest();
            }
            writer = writer(fileOf(folder, port.name()), port.link(), begun.add(port.name()));
            open.put(port.name(), writer);
        }
        return writer;
    }

    @Override
    public void close() throws IOException {
        IOException first = null;
        while (!open.isEmpty()) {
            try {
                closeOldest();
            } catch (IOException e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    private void closeOldest() throws IOException {
        var writers = open.values().iterator();
        CaptureWriter oldest = writers.next();
        writers.remove();
        oldest.close();
    }

    private static CaptureWriter writer(FileName file, Link link, boolean afresh) throws CommandException {
        try {
            OutputStream stream =
                    afresh ? PrivateFiles.create(file.path()) : new Continuation(PrivateFiles.append(file.path()));
            return CaptureWriter.create(stream, file.text(), link);
        } catch (IOException e) {
            throw new CommandException(file, e);
        }
    }

    /** Leaves out the header that a new writer begins with, since the file has it already. */
    private static final class Continuation extends FilterOutputStream {
        private static final int PCAP_HEADER_BYTES = 24;

        private int toSkip = PCAP_HEADER_BYTES;

        Continuation(OutputStream file) {
            super(file);
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            int skipped = Math.min(toSkip, length);
            toSkip -= skipped;
            out.write(bytes, offset + skipped, length - skipped);
        }
    }
}
