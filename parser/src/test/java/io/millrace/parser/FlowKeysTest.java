package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.testkit.Frame;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FlowKeysTest {
    private static final String CLIENT = "10.0.0.5:40000";
    private static final String SERVER = "198.51.100.7:80";
    private static final Frame REQUEST = Frame.udp(CLIENT, SERVER);
    private static final Frame TUNNELLED = REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7);

    @ParameterizedTest
    @EnumSource
    void addressesPortsTagsAndTunnelsTellFlowsApart(KeyProfile profile) {
        assertThat(Stream.of(
                                REQUEST,
                                Frame.udp(SERVER, CLIENT),
                                Frame.tcp(CLIENT, SERVER),
                                Frame.ping(CLIENT, SERVER),
                                Frame.ping("10.0.0.5:40001", SERVER),
                                REQUEST.vlans(0),
                                REQUEST.vlans(0, 0),
                                TUNNELLED,
                                REQUEST.inVxlan("192.0.2.1", "192.0.2.3", 7),
                                REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 8),
                                REQUEST.inGre("192.0.2.1", "192.0.2.2"),
                                REQUEST.inGre("192.0.2.1", "192.0.2.2", 0))
                        .map(frame -> key(profile, frame)))
                .doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @EnumSource
    void entropyTtlMarksAndIdsDoNot(KeyProfile profile) {
        assertThat(key(profile, TUNNELLED.entropy(1).ttl(3).tos(3).id(9))).isEqualTo(key(profile, TUNNELLED));
    }

    @Test
    void onlyTheFullProfileHoldsMacs() {
        Frame other = REQUEST.macs("02:00:00:00:00:09", "02:00:00:00:00:02");
        assertThat(key(KeyProfile.FIVE_TUPLE, other)).isEqualTo(key(KeyProfile.FIVE_TUPLE, REQUEST));
        assertThat(key(KeyProfile.FULL, other)).isNotEqualTo(key(KeyProfile.FULL, REQUEST));
    }

    @ParameterizedTest
    @EnumSource
    void theLargestKeyFitsTheProfilesSize(KeyProfile profile) {
        Frame deepest = Frame.udp("[fd00::1]:1", "[fd00::2]:2");
        for (int tunnels = 0; tunnels < 3; tunnels++) {
            deepest = deepest.inVxlan("fd00::1", "fd00::2", 7).vlans(1, 2, 3, 4);
        }
        assertThat(key(profile, deepest)).hasSize(2 * profile.maxKeyBytes());
    }

    @Test
    void aPacketWithNoKeyOrTooLongAKeyWritesNothing() {
        FlowKeys keys = new FlowKeys(KeyProfile.FIVE_TUPLE, 16);
        UnsafeBuffer to = new UnsafeBuffer(new byte[16]);
        for (byte[] frame : List.of(
                new byte[3],
                Frame.arp().bytes(),
                REQUEST.payload(100).fragments(68).get(1),
                TUNNELLED.bytes())) {
            assertThat(keys.write(Parsing.parse(frame), to, 0)).isFalse();
            assertThat(keys.writeNeutral(Parsing.parse(frame), to, 0)).isFalse();
        }
        assertThat(to.byteArray()).containsOnly(0);
        assertThat(keys.write(Parsing.parse(REQUEST.bytes()), to, 0)).isTrue();
    }

    @Test
    void aSizeThatCannotHoldAKeyIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new FlowKeys(KeyProfile.FULL, 20))
                .withMessageContaining("multiple of 8");
    }

    @Test
    void rssHashesTheInnermostAddressesAndThePortsOfWholePackets() {
        assertThat(rssInput(TUNNELLED.bytes())).isEqualTo("0a000005c63364079c400050");
        assertThat(REQUEST.payload(100).fragments(68))
                .extracting(FlowKeysTest::rssInput)
                .containsOnly("0a000005c6336407");
        assertThat(rssInput(Frame.tcp("[::1]:3", "[::2]:4").bytes())).isEqualTo("%032x%032x00030004".formatted(1, 2));
        assertThat(rssInput(Frame.arp().bytes())).isEmpty();
    }

    private static String key(KeyProfile profile, Frame frame) {
        FlowKeys keys = new FlowKeys(profile);
        byte[] key = new byte[keys.keyBytes()];
        assertThat(keys.write(Parsing.parse(frame.bytes()), new UnsafeBuffer(key), 0))
                .isTrue();
        return HexFormat.of().formatHex(key);
    }

    private static String rssInput(byte[] frame) {
        byte[] input = new byte[FlowKeys.MAX_RSS_INPUT_BYTES];
        return HexFormat.of()
                .formatHex(input, 0, FlowKeys.writeRssInput(Parsing.parse(frame), new UnsafeBuffer(input), 0));
    }
}
