package io.millrace.examples;

import io.millrace.engine.Engine;
import io.millrace.parser.Verdict;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.store.ConnectionStore;
import io.millrace.store.Migration;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A NAT connection outlives its engine twice: by a takeover of the state directory, and by a migration. The three engines
 * stand for three processes.
 */
public final class Upgrade {
    private static final Frame REQUEST = Frame.udp("10.0.0.5:40000", "198.51.100.7:53");
    private static final Frame REPLY = Frame.udp("198.51.100.7:53", "203.0.113.1:40000");

    private Upgrade() {}

    public static void main(String[] args) throws IOException {
        Path state = Files.createTempDirectory("millrace-state");
        try (var old = gateway();
                var upgraded = gateway();
                var elsewhere = gateway()) {
            takeOver(old, upgraded, state);
            send("upgraded", upgraded, "wan", REPLY);

            send("elsewhere", elsewhere, "wan", REPLY);
            var stream = new ByteArrayOutputStream();
            Migration.exportPausedPort(upgraded, upgraded.port("lan"), stream, System.nanoTime());
            var in = new ByteArrayInputStream(stream.toByteArray());
            System.out.println(
                    "elsewhere " + Migration.importPort(elsewhere, elsewhere.port("lan"), in, System.nanoTime()));
            send("elsewhere", elsewhere, "wan", REPLY);
        } finally {
            delete(state);
        }
    }

    private static void takeOver(Engine old, Engine upgraded, Path state) throws IOException {
        Runnable pause = () -> System.out.println("old stops forwarding");
        Runnable resume = () -> System.out.println("old forwards again");
        try (var owner = ConnectionStore.builder(old, state)
                        .onHandover(pause, resume)
                        .open();
                var successor = ConnectionStore.builder(upgraded, state).open()) {
            owner.start();
            send("old", old, "lan", REQUEST);

            successor.takeOver(Duration.ofSeconds(5));
            successor.start();
            owner.handedOver().join();
            System.out.println("upgraded " + successor.restoration());
        }
    }

    private static Engine gateway() {
        return Engine.builder()
                .maxConnections(1024)
                .uplink("wan")
                .port("lan", Acl.denyIn(), Snat.to("203.0.113.1"))
                .build();
    }

    private static void send(String name, Engine engine, String port, Frame frame) {
        byte[] bytes = frame.bytes();
        try (var worker = engine.newWorker()) {
            if (worker.process(engine.port(port), ByteBuffer.wrap(bytes), System.nanoTime()) == Verdict.FORWARD) {
                Dissection sent = Dissection.of(bytes);
                System.out.println(name + " forwards " + sent.source() + " > " + sent.destination());
            } else {
                System.out.println(name + " drops: " + worker.lastDropReason().label());
            }
        }
    }

    private static void delete(Path directory) throws IOException {
        try (var files = Files.newDirectoryStream(directory)) {
            for (Path file : files) {
                Files.delete(file);
            }
        }
        Files.delete(directory);
    }
}
