package io.millrace.store.internal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of an empty {@link PageMap}, from which each segment starts. Chronicle would sync a map that it made in place,
 * and changes would wait for the disk. Writing every block also makes a full disk an exception now, not a SIGBUS later.
 */
final class BlankMap {
    private static final byte[] ZEROS = new byte[1 << 16];

    private static @Nullable BlankMap instance;

    final int bytes;
    final int headerBytes;
    final int headerCrc;

    /** The map's bytes up to the last that is not zero. */
    private final byte[] head;

    private BlankMap(byte[] map) {
        bytes = map.length;
        headerBytes = PageMap.headerBytes(map);
        headerCrc = Format.crc(map, headerBytes);
        int end = map.length;
        while (map[end - 1] == 0) {
            end--;
        }
        head = Arrays.copyOf(map, end);
    }

    static synchronized BlankMap get() throws IOException {
        if (instance == null) {
            try (var file = ScratchFile.create()) {
                PageMap.open(file.path()).close();
                instance = new BlankMap(Files.readAllBytes(file.path()));
            }
        }
        return instance;
    }

    void writeTo(RandomAccessFile file) throws IOException {
        file.write(head);
        for (int at = head.length; at < bytes; at += ZEROS.length) {
            file.write(ZEROS, 0, Math.min(ZEROS.length, bytes - at));
        }
    }
}
