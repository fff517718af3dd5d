package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class ReplayCarrierNatTest extends ReplayRig {
    private static final String SNAT =
            "snat: {pool: 203.0.113.1, ports: 40000-40063, block: 64, filtering: endpoint-independent}";
    private static final String OUTSIDE = "203.0.113.1:40000";
    private static final String BLOCK =
            "'port':'lan','host':'10.0.0.5','address':'203.0.113.1','first_port':40000,'last_port':40063}";
    /** The port that has the host does not own the pool. */
    private static final String POLICY = """
            uplink: wan
            ports:
              lan: {owns: {dst: 10.0.0.0/8}, layers: [&nat {%s}]}
              other: {layers: [*nat]}
            """.formatted(SNAT);

    @Test
    void aBlockIsLoggedAsItIsTakenAndFreedAndItsPortThenCloses() throws IOException {
        Pcap late = new Pcap().at(200, Frame.udp("192.0.2.9:7", OUTSIDE));

        Run run = replayUnder(POLICY, in("lan", new Pcap().at(10, REQUEST)), in("wan", late), blocks());

        assertThat(log()).hasSize(2).first().isEqualTo("{'time':1700000010.000000000,'event':'taken'," + BLOCK);
        assertThat(log().get(1)).startsWith("{'time':1700000130").endsWith("'event':'freed'," + BLOCK);
        assertThat(run.out()).contains("'no-connection':1");
    }

    @Test
    void aStrangersConnectionAloneRestoresItsMappingAndBlock() throws IOException {
        String state = "--state=" + folder.resolve("state");
        Frame call = Frame.udp("192.0.2.9:7", OUTSIDE);
        replayUnder(
                POLICY,
                in("lan", new Pcap().at(10, REQUEST)),
                in("wan", new Pcap().at(100, call).at(200, call)),
                state);

        Pcap strangers = new Pcap().at(210, Frame.udp("192.0.2.9:8", OUTSIDE)).at(211, call);
        Pcap rival = new Pcap().at(212, Frame.udp("10.0.0.6:1", SERVER));
        Run run = replayUnder(POLICY, in("wan", strangers), in("other", rival), state, blocks());

        assertThat(left("lan")).extracting(sent -> sent.packet().destination()).containsExactly(HOST, HOST);
        assertThat(run.out()).contains("'nat-ports-exhausted':1");
        assertThat(log()).containsExactly("{'time':1700000210.000000000,'event':'taken'," + BLOCK);
    }

    @Test
    void theLogCannotOverwriteAnInput() throws IOException {
        Run run = replayUnder(POLICY, in("lan", new Pcap()), "--blocks=" + folder.resolve("policy.yaml"));

        assertThat(run.err()).contains("--blocks would overwrite");
    }

    private String blocks() {
        return "--blocks=" + folder.resolve("blocks");
    }

    private List<String> log() throws IOException {
        return Files.readString(folder.resolve("blocks"))
                .replace('"', '\'')
                .lines()
                .toList();
    }
}
