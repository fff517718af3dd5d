package io.millrace.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** UDP that only happens to use a tunnel's port. */
class TunnelPortsTest extends Gateway {
    private static final String TEXT = "These bytes are no tunnel's header, nor a frame.";

    @ParameterizedTest
    @ValueSource(ints = {2152, 4789, 4790, 4791, 6081})
    void anAnswerToSuchAPortComesBackWhateverItLooksLike(int port) {
        start(Acl.denyIn(), Snat.to(POOL));
        String client = "10.0.0.5:" + port;
        for (byte[] answer : payloads()) {
            String outside = out(Frame.udp(client, SERVER)).leaves("wan").source();
            assertLeaves(
                    in(Frame.udp(SERVER, outside).payload(answer)),
                    "lan",
                    Frame.udp(SERVER, client).payload(answer));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2152, 4789, 4790, 4791, 6081})
    void aBackendsAnswerToSuchAPortIsTranslated(int port) {
        start(Balancer.udp(POOL + ":53", CLIENT));
        String visitor = "198.51.100.7:" + port;
        in(Frame.udp(visitor, POOL + ":53")).leaves("lan");
        for (byte[] answer : payloads()) {
            assertLeaves(
                    out(Frame.udp(CLIENT, visitor).payload(answer)),
                    "wan",
                    Frame.udp(POOL + ":53", visitor).payload(answer));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2152, 4789, 4790, 4791, 6081})
    void aServerOnSuchAPortIsReachedAndAnswers(int port) {
        start(Acl.denyIn(), Snat.to(POOL).ports(5000, 5000));
        String server = "198.51.100.7:" + port;
        for (byte[] request : payloads()) {
            assertLeaves(
                    out(Frame.udp(CLIENT, server).payload(request)),
                    "wan",
                    Frame.udp(POOL + ":5000", server).payload(request));
            assertLeaves(in(Frame.udp(server, POOL + ":5000")), "lan", Frame.udp(server, CLIENT));
        }
    }

    /** Zeros and text first, and then each tunnel's own bytes, whole and cut short. */
    private static List<byte[]> payloads() {
        List<byte[]> payloads = new ArrayList<>(List.of(new byte[40], TEXT.getBytes(UTF_8)));
        for (Frame tunnel : List.of(
                REQUEST.inVxlan(POOL, POOL, 7),
                REQUEST.inVxlanGpe(POOL, POOL, 7),
                REQUEST.inGeneve(POOL, POOL, 7),
                REQUEST.inGtpu(POOL, POOL, 7))) {
            byte[] frame = tunnel.bytes();
            payloads.add(Arrays.copyOfRange(frame, 42, frame.length));
            payloads.add(Arrays.copyOfRange(frame, 42, 54));
        }
        return payloads;
    }

    /** By the bytes alone, since the test kit's dissector also takes these ports for tunnels. */
    private static void assertLeaves(Fate fate, String port, Frame expected) {
        assertThat(fate.outcome()).isEqualTo(port);
        assertThat(fate.bytes()).isEqualTo(expected.bytes());
    }
}
