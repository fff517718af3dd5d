package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.policy.Snat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** These tests mount a small file system of their own, so they are skipped where mounting is not allowed. */
@EnabledOnOs(OS.LINUX)
@Timeout(60)
class FullDiskTest {
    private final Gateway gateway = large();
    private boolean mounted;

    @TempDir
    Path disk;

    @BeforeEach
    void mount() throws Exception {
        mounted = run("mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk.toString());
        assumeTrue(mounted, "needs the right to mount");
    }

    @AfterEach
    void unmount() throws Exception {
        gateway.close();
        assertThat(!mounted || run("umount", "--lazy", disk.toString())).isTrue();
    }

    @Test
    void itIsReportedOnceWhileForwardingGoesOnAndSavingResumesWithRoom() throws Exception {
        try (var store = gateway.store(disk).onHandover(() -> {}, () -> {}).open()) {
            fill();
            int clients = 0;
            while (store.isSaving()) {
                for (int i = 0; i < 1000; i++) {
                    gateway.call(client(clients++));
                }
                drain(store);
            }
            String unsaved = gateway.call(client(clients++));
            assertThat(gateway.answer(unsaved)).isEqualTo(client(clients - 1));
            store.start();
            try (var next = large();
                    var successor = next.store(disk).open()) {
                assertThat(successor.restoration().restored()).isBetween(clients - 1001L, clients - 1L);
                assertThatThrownBy(() -> successor.takeOver(ofSeconds(5))).hasMessageContaining("does not hand");
            }

            Files.delete(disk.resolve("filler"));
            while (!store.isSaving()) {
                Thread.sleep(5);
            }
            try (var reader = large()) {
                assertThat(reader.store(disk).load().restored()).isEqualTo(clients);
            }
            assertThat(gateway.errors)
                    .containsExactly("cannot save the state in " + disk
                            + ": No space left on device; forwarding goes on, and saving resumes when it can");
        }
    }

    @Test
    void aStopWithNoRoomSaysSoAndKeepsTheLog() throws IOException {
        var store = gateway.store(disk).open();
        fill();
        String outside = gateway.call(client(1));

        assertThatThrownBy(store::close).isInstanceOf(StateException.class).hasMessageContaining("No space left");
        try (var next = large()) {
            next.store(disk).load();
            assertThat(next.answer(outside)).isEqualTo(client(1));
        }
    }

    @Test
    void aStartWithNoRoomStillForwards() throws IOException {
        fill();
        try (var store = gateway.store(disk).open()) {
            assertThat(store.isOwner()).isTrue();
            assertThat(store.isSaving()).isFalse();
            assertThat(gateway.errors).singleElement().asString().contains("No space left");
            gateway.call(client(1));
            Files.delete(disk.resolve("filler"));
        }
        try (var next = large()) {
            assertThat(next.store(disk).load().restored()).isOne();
        }
    }

    private void fill() {
        assertThatThrownBy(() -> Files.write(disk.resolve("filler"), new byte[25 << 20]))
                .hasMessageContaining("No space left");
    }

    private static Gateway large() {
        return new Gateway(Gateway.nat(Snat.to(POOL), 60_000));
    }

    private static boolean run(String... command) throws InterruptedException {
        try {
            return new ProcessBuilder(command).start().waitFor() == 0;
        } catch (IOException notInstalled) {
            return false;
        }
    }
}
