package io.millrace.cli;

import static io.millrace.testkit.Ipfix.END_REASON;
import static io.millrace.testkit.Ipfix.NAT_EVENT;
import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReplayIpfixTest extends ReplayRig {
    private static final String POLICY = lan("snat: {pool: 203.0.113.1}");

    @Test
    void intervalsGoByTheCapturesTimeAndTheEndOfTheInputEndsTheRest() throws IOException {
        Files.writeString(output(), "an earlier replay's");
        Pcap capture = new Pcap().at(0, REQUEST).at(9, REQUEST).at(10, REQUEST).at(25, REQUEST);

        Run run = replayUnder(POLICY, in("lan", capture), "--ipfix=" + output(), "--ipfix-every=10s");

        assertThat(run.status()).as(run.err()).isZero();
        assertThat(exported(PACKETS)).containsExactly(2L, 1L, 1L);
        assertThat(exported(END_REASON)).containsExactly(2L, 2L, 4L);
        assertThat(exported(NAT_EVENT)).containsExactly(4L, 5L);
        assertThat(exported(153)).containsExactly(1_700_000_009_000L, 1_700_000_010_000L, 1_700_000_025_000L);
    }

    @Test
    void intervalsAlsoHoldWithNoPolicy() throws IOException {
        Pcap capture = new Pcap().at(0, REQUEST).at(9, REQUEST).at(10, REQUEST).at(25, REQUEST);

        replay(file("in.pcap", capture), "--ipfix=" + output(), "--ipfix-every=10s");

        assertThat(exported(PACKETS)).containsExactly(2L, 1L, 1L);
    }

    @Test
    @Tag("slow")
    void aReplayInPartsCountsEachPacketAndEachSessionOnce() throws IOException {
        String state = "--state=" + folder.resolve("state");
        replayUnder(POLICY, in("lan", new Pcap().at(0, REQUEST).at(1, REQUEST)), state, "--ipfix=" + output());
        assertThat(exported(PACKETS)).containsExactly(2L);
        assertThat(exported(NAT_EVENT)).containsExactly(4L);

        replayUnder(
                POLICY,
                in("lan", new Pcap().at(10, REQUEST)),
                in("wan", new Pcap().at(1000, REPLY)),
                state,
                "--ipfix-every=1h",
                "--ipfix=" + output());

        assertThat(Ipfix.records(Files.readAllBytes(output())))
                .filteredOn(record -> record.endpoints().startsWith(HOST))
                .extracting(record ->
                        record.isFlow() ? record.number(PACKETS) + " packets" : "event " + record.number(NAT_EVENT))
                .containsExactly("1 packets", "event 5");
    }

    @Test
    void aCaptureWithNoFramesHasNoRecords() throws IOException {
        assertThat(replay(file("in.pcap", new Pcap()), "--ipfix=" + output()).status())
                .isZero();
        assertThat(exported(PACKETS)).isEmpty();
    }

    @Test
    void aDeadCollectorGetsOneLineAndChangesNoResult() throws IOException {
        String capture =
                file("in.pcap", new Pcap().at(0, REQUEST).at(100, REPLY).at(900, REQUEST));
        // The port stays the test's, but a socket that is connected elsewhere refuses the exporter's datagrams.
        try (var deaf = new DatagramSocket(0, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            deaf.connect(new InetSocketAddress(deaf.getLocalAddress(), deaf.getLocalPort()));

            Run run = replay(capture, "--json", "--ipfix=udp://127.0.0.1:" + deaf.getLocalPort());

            assertThat(run.status()).isZero();
            assertThat(run.out()).isEqualTo(replay(capture, "--json").out());
            assertThat(run.err()).hasLineCount(1).contains("no collector listens there");
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aFileThatCannotBeWrittenFailsTheReplay() throws IOException {
        Run run = replay(file("in.pcap", new Pcap().at(0, REQUEST)), "--ipfix=/dev/full");

        assertThat(run.status()).isOne();
        assertThat(run.err()).hasLineCount(1).contains("/dev/full: no space left");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --ipfix=-                                   | cannot be standard output
            --ipfix=CAPTURE                             | --ipfix would overwrite
            --ipfix=tcp://127.0.0.1:4739                | must be a file, or like udp://
            --ipfix=127.0.0.1:4739                      | must be a file, or like udp://
            --ipfix=udp://127.0.0.1                     | must be a file, or like udp://
            --ipfix=udp://127.0.0.1:0                   | must be a file, or like udp://
            --ipfix=udp://localhost:4739                | must be a file, or like udp://
            --ipfix=udp://[::1]:4739 --ipfix-mtu=100    | --ipfix-mtu: the MTU must be 512 to 65535
            --ipfix=OUTPUT --ipfix-rate=5               | need --ipfix udp://
            --ipfix=OUTPUT --ipfix-every=1ms            | --ipfix-every: the interval must be from 100 ms
            --ipfix=OUTPUT --ipfix-domain=4294967296    | --ipfix-domain: the observation domain must be
            --ipfix-every=10s                           | need --ipfix
            """)
    void aBadFlagIsRefusedBeforeAnythingIsWritten(String flags, String cause) throws IOException {
        String capture = file("in.pcap", new Pcap());
        String line = capture + " " + flags.replace("CAPTURE", capture).replace("OUTPUT", output().toString());

        Run run = replay(line.split(" "));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(cause);
        assertThat(output()).doesNotExist();
    }

    private Path output() {
        return folder.resolve("flows.ipfix");
    }

    private List<Long> exported(int element) throws IOException {
        return Ipfix.records(Files.readAllBytes(output())).stream()
                .filter(record -> record.has(element))
                .map(record -> record.number(element))
                .toList();
    }
}
