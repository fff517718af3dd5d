package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

/** A folder of files for a replay, and some packets. */
abstract class ReplayRig {
    static final String HOST = "10.0.0.5:40000";
    static final String SERVER = "198.51.100.7:53";
    static final Frame REQUEST = Frame.udp(HOST, SERVER);
    static final Frame REPLY = Frame.udp(SERVER, HOST);
    static final String NO_WAY_IN = "acl: {in: [{deny: {}}]}";

    @TempDir
    Path folder;

    /** The text of a policy with the uplink {@code wan} and one port, {@code lan}. */
    static String lan(String... layers) {
        return "uplink: wan\nports:\n  lan: {layers: [" + String.join(", ", layers) + "]}\n";
    }

    String file(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text).toString();
    }

    String file(String name, Pcap capture) throws IOException {
        return Files.write(folder.resolve(name), capture.bytes()).toString();
    }

    String in(String port, Pcap capture) throws IOException {
        return "--in=" + port + "=" + Files.write(Files.createTempFile(folder, port, ".in"), capture.bytes());
    }

    /** With a small table, and with single quotes for double ones in what it prints. */
    static Run replay(String... args) {
        Run run = Run.of(with(args, "replay", "--max-connections=1024"));
        return new Run(run.status(), run.out().replace('"', '\''), run.err());
    }

    /** Prints the connections and the summary as JSON. */
    Run replayUnder(String policy, String... args) throws IOException {
        String out = "--out=" + folder.resolve("out");
        return replay(
                with(args, "--policy", file("policy.yaml", policy), out, "--json", "--connections=-", "--seed=1"));
    }

    List<Pcap.Sent> left(String port) throws IOException {
        return left(port, Pcap.ETHERNET);
    }

    List<Pcap.Sent> left(String port, int linkType) throws IOException {
        List<Pcap.Sent> packets = Pcap.read(folder.resolve("out/" + port + ".pcap"), linkType);
        assertThat(packets)
                .allSatisfy(sent -> assertThat(sent.packet().badChecksums()).isEmpty());
        return packets;
    }

    private static String[] with(String[] rest, String... first) {
        return Stream.concat(Stream.of(first), Stream.of(rest)).toArray(String[]::new);
    }
}
