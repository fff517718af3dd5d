package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.store.ConnectionStore;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Slow, since Chronicle Map compiles classes as it starts. */
@Tag("slow")
class ReplayStateTest extends ManagementRig {
    private static final String SECOND_HOST = "10.0.0.6:40000";

    private Path state;
    private String moved;

    /** Leaves two connections, last seen at 0 s and 100 s. The second has had to take another port. */
    @BeforeEach
    void firstRun() throws IOException {
        state = folder.resolve("state");
        Run run = resume(in("lan", new Pcap().at(0, REQUEST).at(100, Frame.udp(SECOND_HOST, SERVER))));
        assertThat(run.err()).isEmpty();
        moved = left("wan").get(1).packet().source();
    }

    private Run resume(String input) throws IOException {
        return replayUnder(POLICY, input, "--state=" + state);
    }

    private Map<String, String> stateFiles() throws IOException {
        Map<String, String> digests = new TreeMap<>();
        for (String name : Objects.requireNonNull(state.toFile().list())) {
            digests.put(
                    name,
                    UUID.nameUUIDFromBytes(Files.readAllBytes(state.resolve(name)))
                            .toString());
        }
        return digests;
    }

    private Run offline(String words) {
        return Run.of((words + " --policy=" + folder.resolve("policy.yaml") + " --state=" + state).split(" "));
    }

    @Test
    void theNextRunHasTheTranslationsAndIdleTimeRunsOn() throws IOException {
        Run run = resume(in("wan", new Pcap().at(130, ANSWER, Frame.udp(SERVER, moved))));

        assertThat(left("lan")).extracting(sent -> sent.packet().destination()).containsExactly(SECOND_HOST);
        assertThat(run.err()).contains("restored 1 connection; left out 1 idle past the timeout");
    }

    @Test
    void aCaptureWithNoFramesLosesNothing() throws IOException {
        resume(in("wan", new Pcap()));

        assertThat(lines(offline("connections"))).hasSize(3);
    }

    @Test
    void savedStateCanBeQuestionedAsAtItsLastSave() throws IOException {
        assertThat(lines(offline("connections --idle=100s")))
                .hasSize(2)
                .last()
                .asString()
                .contains(HOST, "1m40s");
        assertThat(lines(offline("explain --from=wan udp " + SERVER + " " + moved)))
                .contains("Verdict forward to lan");
        assertThat(offline("preview " + file("next.yaml", lan("acl: {out: [{deny: {}}]}")))
                        .out())
                .contains("would end 2");
        assertThat(offline("export lan " + folder.resolve("exported")).err()).contains("exported 2");
    }

    @Test
    void corruptStateIsRefusedBeforeAnyOutputIsTouched() throws IOException {
        Files.writeString(state.resolve("index"), "something else");

        assertRefused(resume(in("wan", new Pcap().at(101, ANSWER))), 1, "index");
        assertThat(state.resolve("index")).hasContent("something else");
        assertThat(left("wan")).hasSize(2);
    }

    @Test
    void aWrongFlagLosesNoConnection() throws IOException {
        String capture = file("next.pcap", new Pcap().at(101, ANSWER));
        String policy = "--policy=" + folder.resolve("policy.yaml");
        String kept = "--state=" + state;

        assertRefused(replay(capture, kept), 2, "connections of other ports");
        assertRefused(
                Run.of("replay", policy, "--in=wan=" + capture, kept, "--max-connections=1"),
                2,
                "would lose 1 connection; raise --max-connections to 2 or more");
        assertRefused(Run.of("export", "lan", "-", policy, kept, "--max-connections=1"), 2, "to 2 or more");
        assertThat(lines(offline("connections"))).hasSize(3);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aReplayWhoseOutputFailsLeavesTheStateAsItWas() throws IOException {
        Map<String, String> before = stateFiles();

        Run run = replayUnder(POLICY, in("lan", new Pcap().at(101, SYN)), "--state=" + state, "--trace=/dev/full");

        assertThat(run.status()).isOne();
        assertThat(run.err()).contains("/dev/full");
        assertThat(stateFiles()).isEqualTo(before);
    }

    @Test
    void aReaderThatLeavesEarlyIsNoSuccess() throws IOException {
        Map<String, String> before = stateFiles();
        var closedPipe = new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                throw new IOException("Broken pipe");
            }
        };
        String policy = "--policy=" + folder.resolve("policy.yaml");
        String input = in("lan", new Pcap().at(101, SYN));

        Run run = Run.withStreams(
                new byte[0], closedPipe, "replay", policy, input, "--state=" + state, "--connections=-", "--json");

        assertRefused(run, 1, "is as it was");
        assertThat(stateFiles()).isEqualTo(before);
    }

    @Test
    void aCutCaptureSavesWhatItsWholeFramesDid() throws IOException {
        byte[] whole = new Pcap().at(101, SYN, Frame.udp("10.0.0.7:1", SERVER)).bytes();
        Path cut = Files.write(folder.resolve("cut.pcap"), Arrays.copyOf(whole, whole.length - 1));

        assertThat(resume("--in=lan=" + cut).status()).isOne();

        assertThat(offline("connections").out()).contains(WEB, SECOND_HOST).doesNotContain("10.0.0.7");
    }

    @Test
    void noOutputTakesThePlaceOfAFileOfTheState() throws IOException {
        String input = in("wan", new Pcap().at(101, ANSWER));
        for (String name : Objects.requireNonNull(state.toFile().list())) {
            Path own = state.resolve(name);
            assertRefused(offline("export lan " + own), 2, "part of the state");
            assertRefused(replayUnder(POLICY, input, "--state=" + state, "--trace=" + own), 2, "part of the state");
        }
        assertThat(offline("export lan " + state.resolve("lan")).err()).contains("exported 2");
    }

    @Test
    void aDirectoryWithNoStateIsNotQuestioned() throws IOException {
        state = Files.createDirectory(folder.resolve("other"));

        assertRefused(offline("connections"), 1, "holds no saved state");
    }

    @Test
    void aReloadBeforeTheFirstFrameEvaluatesTheRestoredConnections() throws IOException {
        replayUnder(
                lan("acl: {out: [{deny: {}}]}"),
                "--reload=" + (Pcap.EPOCH + 50) + "=" + file("later.yaml", POLICY),
                in("wan", new Pcap().at(101, ANSWER)),
                "--state=" + state);

        assertThat(left("lan")).extracting(sent -> sent.packet().destination()).containsExactly(HOST);
    }

    @Test
    void aTwoWayCaptureMayResumeWithAReply() throws IOException {
        String capture = file("next.pcap", new Pcap().at(101, REPLY, Frame.udp(SERVER, SECOND_HOST)));

        replayUnder(POLICY, "--inside=10.0.0.0/8", capture, "--state=" + state);

        assertThat(left("lan")).extracting(sent -> sent.packet().destination()).containsExactly(HOST, SECOND_HOST);
    }

    @Test
    void aReplayNeverTakesStateFromItsOwner() throws IOException {
        try (var engine = Engine.builder()
                        .maxConnections(16)
                        .uplink("wan")
                        .port("lan")
                        .build();
                var owner = ConnectionStore.builder(engine, state).open()) {
            assertRefused(resume(in("wan", new Pcap().at(101, ANSWER))), 1, "in use by another process");
            assertThat(owner.isOwner()).isTrue();
        }
    }
}
