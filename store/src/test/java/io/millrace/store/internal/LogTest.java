package io.millrace.store.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a log on a disk whose syncs end when the test says. Segment 2 is a checkpoint that replaces segment 1. */
class LogTest {
    private final List<List<Path>> synced = new ArrayList<>();
    private CompletableFuture<Void> sync = CompletableFuture.completedFuture(null);
    private Directory directory;
    private Log log;

    @TempDir
    Path state;

    @BeforeEach
    void writeTwoCheckpoints() throws IOException {
        Chronicle.prepare();
        directory = new Directory(state);
        log = new Log(directory, paths -> {
            synced.add(paths);
            return sync;
        });
        log.beginGeneration();
        log.beginCheckpoint(0);
        log.finishCheckpoint(0);
        log.beginCheckpoint(0);
        synced.clear();
        sync = new CompletableFuture<>();
        log.finishCheckpoint(0);
    }

    @AfterEach
    void close() throws IOException {
        log.close();
    }

    @Test
    void aSegmentGoesOnlyOnceItsReplacementAndThenTheIndexAreSynced() throws IOException {
        log.pollSync();
        assertThat(synced).containsExactly(List.of(directory.segment(2), state));
        assertThat(directory.readIndex()).isEqualTo(new Index(1, 1, 2));

        finishSync();
        assertThat(synced).hasSize(2).last().isEqualTo(List.of(directory.index()));
        assertThat(directory.readIndex()).isEqualTo(new Index(1, 2, 2));
        assertThat(directory.segmentNumbers()).containsExactly(1, 2);

        finishSync();
        assertThat(directory.segmentNumbers()).containsExactly(2);
    }

    @Test
    void aSyncThatFailsDropsNothing() throws IOException {
        sync.completeExceptionally(new UncheckedIOException(new IOException("Input/output error")));

        assertThatThrownBy(log::pollSync).hasMessage("Input/output error");
        log.detach();
        assertThat(directory.readIndex()).isEqualTo(new Index(1, 1, 2));
        assertThat(directory.segmentNumbers()).containsExactly(1, 2);
    }

    /** A directory that is not empty cannot be deleted, so it stops the deletion as a kill would. */
    @Test
    void anInterruptedDeletionOfUnlistedSegmentsLeavesNoGap() throws IOException {
        for (long number = 3; number <= 12; number++) {
            Files.createDirectory(directory.segment(number));
        }
        Files.createFile(directory.segment(7).resolve("obstacle"));

        assertThatThrownBy(log::detach).isInstanceOf(IOException.class);
        assertThat(directory.segmentNumbers()).containsExactly(1, 2, 3, 4, 5, 6, 7);
    }

    private void finishSync() throws IOException {
        CompletableFuture<Void> running = sync;
        sync = new CompletableFuture<>();
        running.complete(null);
        log.pollSync();
    }
}
