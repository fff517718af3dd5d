package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.parser.Burst;
import io.millrace.ports.CaptureReader;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class CaptureCommandTest extends ManagementRig {
    /** Sends the frames once the capture has begun. */
    private Run capture(ManagedGateway gateway, List<Frame> frames, String... args) throws Exception {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        var console = new Console(InputStream.nullInputStream(), out, err, false);
        var status = CompletableFuture.supplyAsync(() -> Main.run(console, gateway.withControl(args)));
        ManagedGateway.await("the capture", () -> err.size() > 0);
        frames.forEach(frame -> gateway.send("lan", frame));
        return new Run(status.get(30, TimeUnit.SECONDS), out.toString(UTF_8), err.toString(UTF_8));
    }

    @Test
    void dropsComeAsTextWithTheirRule() throws Exception {
        Run run = capture(gateway(), List.of(REQUEST, MAIL), "capture", "--at=drop", "-c1");

        assertThat(lines(run).get(0))
                .matches("[0-9:.]{15} .*")
                .endsWith(" lan drop 54 B tcp " + HOST + " > 198.51.100.25:25 [SYN] len 0");
        assertThat(run.out()).contains("denied", "rule 2");
        assertThat(run.err()).endsWith("captured 1 packet\n");
    }

    @Test
    void aFileHasTheSampleOfWhatMatches() throws Exception {
        Path file = folder.resolve("out.pcapng");
        List<Frame> frames = IntStream.range(0, 6)
                .boxed()
                .flatMap(n -> Stream.of(SYN, REQUEST.payload(n)))
                .toList();

        capture(
                gateway(),
                frames,
                "capture",
                "-w" + file,
                "--at=egress",
                "--port=wan",
                "--match=proto: udp",
                "--one-in=2",
                "-c3");

        assertThat(packetsOf(file))
                .extracting(packet -> packet.source() + " " + packet.payload().length)
                .containsExactly(OUTSIDE + " 0", OUTSIDE + " 2", OUTSIDE + " 4");
    }

    @Test
    void aQuietCaptureEndsOnTimeWithASoundFile() throws IOException {
        Path file = folder.resolve("out.pcapng");

        assertThat(gateway().ask("capture", "-w" + file, "--for=50ms").err()).endsWith("captured 0 packets\n");
        assertThat(packetsOf(file)).isEmpty();
    }

    @Test
    void aRefusedCaptureLeavesItsFileAlone() throws IOException {
        String file = file("earlier", "precious");
        ManagedGateway gateway = gateway();

        assertRefused(gateway.ask("capture", "-w", file, "--at=middle"), 2, "ingress, egress and drop");
        assertRefused(gateway.ask("capture", "-w", file, "--port=dmz"), 2, "the policy has lan, wan");
        assertThat(Path.of(file)).hasContent("precious");
    }

    @Test
    void aReaderThatStallsHoldsUpNoPacketAndOneThatLeavesEndsItsCapture() throws Exception {
        ManagedGateway gateway = gateway();
        var leave = new CompletableFuture<Void>();
        var stalled = new AtomicBoolean();
        var stalls = new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                stalled.set(true);
                leave.join();
                throw new IOException("Broken pipe");
            }
        };
        var client = new Thread(() -> Run.withStreams(new byte[0], stalls, gateway.withControl("capture", "-w-")));
        client.start();
        ManagedGateway.await("the reader to stall", stalled::get);

        for (int n = 0; n < 5000; n++) {
            assertThat(gateway.send("lan", REQUEST)).isNotNull();
        }
        assertThat(lines(gateway.ask("connections"))).hasSize(2);

        List<Capture> others = Stream.generate(() -> open(gateway)).limit(3).toList();
        assertRefused(gateway.ask("capture", "--for=1ms"), 1, "4");
        leave.complete(null);
        client.join();
        ManagedGateway.await(
                "its capture to end", () -> gateway.ask("capture", "--for=1ms").status() == 0);
        others.forEach(Capture::close);
    }

    @Test
    void aReplayTracesEveryPacketAtEveryPoint() throws IOException {
        Path file = folder.resolve("trace.pcapng");
        var capture = new Pcap();
        IntStream.range(0, 1500).forEach(n -> capture.at(n / 1000.0, REQUEST));

        Run run = replayUnder(POLICY, in("lan", capture.at(2, MAIL)), "--trace=" + file);

        assertThat(run.err()).isEmpty();
        assertThat(packetsOf(file)).hasSize(2 * 1501);
    }

    @Test
    @Tag("slow")
    void tsharkShowsThePortTheDirectionAndTheTrace() throws Exception {
        assumeTrue(
                Stream.of(System.getenv("PATH").split(":")).anyMatch(bin -> Files.isExecutable(Path.of(bin, "tshark"))),
                "tshark is not installed");
        Path file = folder.resolve("trace.pcapng");
        String bareUplink = POLICY.replace("uplink: wan", "uplink: {name: wan, link: ip}");
        replayUnder(
                bareUplink,
                in("lan", new Pcap().at(0.5, REQUEST).at(1, MAIL)),
                "--trace=" + file,
                "--trace-at=egress,drop");

        String fields =
                "-e frame.time_epoch -e frame.interface_name -e frame.packet_flags_direction -e ip.src -e frame.comment";
        Process tshark = new ProcessBuilder(("tshark -n -T fields " + fields + " -r " + file).split(" "))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        List<String> packets = new String(tshark.getInputStream().readAllBytes(), UTF_8)
                .lines()
                .toList();

        assertThat(tshark.waitFor()).isZero();
        assertThat(packets).hasSize(2);
        assertThat(packets.get(0))
                .startsWith("1700000000.500000000\twan\t0x00000002\t203.0.113.1\t")
                .contains("snat", " ns");
        assertThat(packets.get(1))
                .startsWith("1700000001.000000000\tlan\t0x00000001\t10.0.0.5\t")
                .contains("denied", "rule 2");
    }

    @Test
    void aReplaysTraceFlagsAreChecked() throws IOException {
        String in = file("in.pcap", new Pcap().at(0, REQUEST));

        assertRefused(replay(in, "--trace-at=drop"), 2, "need --trace FILE");
        assertRefused(replay(in, "--trace", in), 2, "would overwrite");
        assertRefused(replay(in, "--trace", folder + "/no/such"), 1, "no such file");
    }

    private static Capture open(ManagedGateway gateway) {
        return gateway.engine.capture(CaptureFilter.at(CapturedPacket.Point.DROP), System::nanoTime);
    }

    private static List<Dissection> packetsOf(Path file) throws IOException {
        List<Dissection> packets = new ArrayList<>();
        var burst = new Burst(1);
        try (CaptureReader capture = CaptureReader.open(file)) {
            while (capture.next()) {
                packets.add(Dissection.of(burst.toArray(capture.addTo(burst.clear()))));
            }
        }
        return packets;
    }
}
