package io.millrace.ports.vhost;

import static io.millrace.ports.PortCounter.FRONT_END_FAULTS;
import static io.millrace.ports.vhost.FrontEnd.FIRST_BUFFER;
import static io.millrace.ports.vhost.FrontEnd.MEMORY_BYTES;
import static io.millrace.ports.vhost.FrontEnd.MERGEABLE;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.millrace.ports.LivePort;
import io.millrace.ports.QueueWaiter;
import io.millrace.ports.live.TestPort;
import io.millrace.ports.vhost.DriverRing.Buffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A fault that escaped would crash the JVM, or throw {@link InternalError} somewhere later in the test. */
@EnabledOnOs(OS.LINUX)
class ShrinkingMemoryTest extends VhostTestbed {
    private static final int BURST = 32;

    @Test
    void memoryThatShrinksStopsOnlyItsPort() throws Exception {
        shrinkInEachWay(1);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"})
    void andSoUnderEachCompiler(String compiler) throws Exception {
        Path log = folder.resolve("log");
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        compiler,
                        "-Xbatch",
                        "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName(),
                        folder.toString(),
                        compiler.equals("-Xint") ? "1" : "4000")
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        closing(child::destroyForcibly);

        assertThat(child.waitFor(5, TimeUnit.MINUTES)).isTrue();
        assertThat(child.exitValue()).as(Files.readString(log)).isZero();
    }

    public static void main(String[] arguments) throws Exception {
        var test = new ShrinkingMemoryTest();
        test.folder = Path.of(arguments[0]);
        for (int pass = 0; pass < 2; pass++) { // the second meets code that was compiled knowing of faults
            test.shrinkInEachWay(Integer.parseInt(arguments[1]));
            test.shrinkAndGrowUnderTraffic();
            test.closeAll();
        }
    }

    private void shrinkInEachWay(int warmUpRounds) throws Exception {
        TestPort port = open(1);
        Path elsewhere = folder.resolve("other.sock");
        TestPort other = open("vhost-user:" + elsewhere, 1);
        FrontEnd neighbour = connect(elsewhere).start(MODERN, 1);
        other.await(LivePort::isUp);
        QueueWaiter waiter = closing(QueueWaiter.of(List.of(port.port().queue(0))));
        Runnable receive = () -> assertThat(port.drain()).isEmpty();
        Runnable send = () -> deliver(port, 0, packets(3));
        Runnable sleep = () -> waiter.await(1);

        // The file keeps the rings, then only the first descriptors, then only the first ring, and then nothing.
        int[] sizes = {FIRST_BUFFER, FIRST_BUFFER, 0x5000, 0x2000, 0, 0, 0};
        List<Runnable> uses = List.of(receive, send, receive, send, receive, send, sleep);
        for (int i = 0; i < sizes.length; i++) {
            FrontEnd guest = start(port, MODERN | MERGEABLE, 1);
            for (int round = 0; round < warmUpRounds; round++) {
                offer(guest, 4);
                sleep.run();
                deliver(port, 0, port.receive(4));
            }
            offer(guest, BURST);
            events.clear();

            guest.resize(sizes[i]);
            uses.get(i).run();

            port.await(live -> {
                waiter.await(1);
                return !live.isUp();
            });
            awaitEvent("the guest's memory has shrunk");
            assertThat(port.count(FRONT_END_FAULTS)).isEqualTo(i + 1);
            exchange(other, neighbour);
            guest.close();
        }
        port.close();
    }

    /** The file has its size again before anything could measure it. Its pages are then new, and so all zero. */
    private void shrinkAndGrowUnderTraffic() throws Exception {
        TestPort port = open(1);
        for (int visit = 0; visit < 30; visit++) {
            FrontEnd guest = start(port, MODERN | MERGEABLE, 1);
            var running = new AtomicBoolean(true);
            var shrinker = CompletableFuture.runAsync(() -> {
                while (running.get()) {
                    assertThatNoException().isThrownBy(() -> guest.resize(FIRST_BUFFER));
                    assertThatNoException().isThrownBy(() -> guest.resize(MEMORY_BYTES));
                }
            });
            port.await(live -> {
                for (int round = 0; round < 100 && guest.transmitq(0).outstanding() < BURST; round++) {
                    for (int i = 0; i < BURST; i++) {
                        guest.transmitq(0).offer(new Buffer(guest.allocate(1000), 1000, 0));
                        guest.receiveq(0).stock(guest.receiveq(0).outstanding() < BURST ? 1 : 0, 2048);
                    }
                    port.send(0, port.drain());
                }
                port.drain();
                return !live.isUp();
            });
            running.set(false);
            shrinker.join();
            guest.close();
        }
        assertThat(port.count(FRONT_END_FAULTS)).isEqualTo(30);
    }

    private static void offer(FrontEnd guest, int count) {
        byte[] packet = packet(1, 100);
        guest.receiveq(0).stock(count, 2048);
        for (int i = 0; i < count; i++) {
            guest.transmitq(0).transmit(packet);
        }
    }
}
