package io.millrace.fuzz.jazzer;

import io.millrace.engine.Engine;
import io.millrace.store.ConnectionStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;

/** A state directory as a crash leaves it and as a close does. It is megabytes, mostly zeros, so inputs are edits to it. */
final class SavedState {
    private static final String INDEX = "index";
    private static final int TRAILER_BYTES = 56;

    // The bits of an input's first byte.
    private static final int CLOSED = 1;
    private static final int MENDED = 2;
    private static final int CUT = 4;

    private final Path damaged;
    private final List<Original> originals;

    /** {@code used} has the offsets of the segment's words that are not 0. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Original(byte[] index, Path name, byte[] segment, int[] used) {
        static Original of(Path directory) throws IOException {
            Path file;
            try (var segments = Files.newDirectoryStream(directory, "*.map")) {
                file = StreamSupport.stream(segments.spliterator(), false)
                        .min(Path::compareTo)
                        .orElseThrow();
            }
            ByteBuffer segment = ByteBuffer.wrap(Files.readAllBytes(file));
            int[] used = IntStream.range(0, segment.capacity() / Long.BYTES)
                    .map(word -> word * Long.BYTES)
                    .filter(at -> segment.getLong(at) != 0)
                    .toArray();
            return new Original(
                    Files.readAllBytes(directory.resolve(INDEX)), file.getFileName(), segment.array(), used);
        }
    }

    /** Saves the engine's connections, at the time 0. */
    SavedState(Engine engine, Path folder) throws IOException {
        Path sound = Files.createTempDirectory(folder, "sound");
        Original crashed;
        try (var store =
                ConnectionStore.builder(engine, sound).epochClock(() -> 0).open()) {
            store.poll();
            crashed = Original.of(sound);
        }
        originals = List.of(crashed, Original.of(sound));
        damaged = Files.createDirectories(folder.resolve("damaged"));
    }

    /** Reads a byte of switches, and then edits: a part, two bytes for a place in it, and the bits to flip there. */
    Path damage(ByteBuffer edits) throws IOException {
        int switches = edits.get();
        Original original = originals.get(switches & CLOSED);
        byte[] index = original.index.clone();
        byte[] segment = original.segment.clone();
        int trailer = segment.length - TRAILER_BYTES;
        int last = 0;
        while (edits.remaining() >= 4) {
            int part = edits.get() & 3;
            int place = edits.getChar();
            if (part == 0) {
                index[place % index.length] ^= edits.get();
            } else {
                last = part == 1
                        ? trailer + place % TRAILER_BYTES
                        : original.used[place / Long.BYTES % original.used.length] + place % Long.BYTES;
                segment[last] ^= edits.get();
            }
        }
        if ((switches & MENDED) != 0) {
            Seals.mend(index, 0, index.length);
            Seals.mend(segment, trailer, segment.length);
        }
        try (var leftovers = Files.newDirectoryStream(damaged)) {
            for (Path file : leftovers) {
                Files.delete(file);
            }
        }
        Files.write(damaged.resolve(INDEX), index);
        Files.write(damaged.resolve(original.name), (switches & CUT) != 0 ? Arrays.copyOf(segment, last) : segment);
        return damaged;
    }
}
