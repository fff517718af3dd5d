package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FlowKeysTest {
    private static final String CLIENT = "10.0.0.5:40000";
    private static final String SERVER = "198.51.100.7:80";
    private static final String NEAR_MAC = "02:00:00:00:00:01";
    private static final String FAR_MAC = "02:00:00:00:00:02";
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
        assertThat(rssInput(Frame.tcp("[0:0:0:5::1]:3", "[0:0:0:6::2]:4").bytes()))
                .isEqualTo("%016x%016x%016x%016x00030004".formatted(5, 1, 6, 2));
        assertThat(rssInput(Frame.arp().bytes())).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aReplyHasItsRequestsNeutralKeyAndTheOtherDirection(KeyProfile profile) {
        String[][] ends = {
            {CLIENT, SERVER}, {CLIENT, "10.0.0.5:80"}, {"[fd00::1]:1", "[fd00::2]:1"}, {"[fd00::1]:1", "[fd01::1]:1"}
        };
        for (String[] end : ends) {
            Frame request = Frame.udp(end[0], end[1]);
            Frame reply = Frame.udp(end[1], end[0]);
            assertOpposite(profile, request, reply);
            assertOpposite(
                    profile,
                    request.macs(NEAR_MAC, FAR_MAC).inVxlan("192.0.2.1", "192.0.2.2", 7),
                    reply.macs(FAR_MAC, NEAR_MAC).inVxlan("192.0.2.2", "192.0.2.1", 7));
        }
        assertOpposite(profile, Frame.ping(CLIENT, "10.0.0.5"), Frame.pong("10.0.0.5", CLIENT));
        assertOpposite(KeyProfile.FULL, Frame.udp(CLIENT, CLIENT), Frame.udp(CLIENT, CLIENT));
    }

    @Test
    void theDirectionFollowsTheInnermostEndsThatDifferWhateverTheMacs() {
        Frame toSelf = Frame.udp(CLIENT, CLIENT);
        assertThat(Stream.of(
                                Frame.udp(SERVER, CLIENT),
                                Frame.udp(CLIENT, "10.0.0.5:80"),
                                Frame.udp("[2::1]:1", "[1::2]:2"),
                                Frame.pong("10.0.0.5", CLIENT),
                                Frame.udp(SERVER, CLIENT).inVxlan("192.0.2.1", "192.0.2.2", 7),
                                toSelf.inVxlan("192.0.2.2", "192.0.2.1", 7))
                        .map(frame ->
                                Parsing.parse(frame.macs(NEAR_MAC, FAR_MAC).bytes())))
                .allMatch(FlowKeys::isReversed);
    }

    @Test
    void everyBitOfAnAddressOrMacIsInTheKey() {
        byte[] frame = Frame.udp("[fd00::1]:1", "[fd00::2]:2")
                .inVxlan("fd00::3", "fd00::4", 7)
                .bytes();
        int inner = 14 + 40 + 16;
        Set<String> keys = new HashSet<>(Set.of(key(KeyProfile.FULL, frame)));
        for (int[] span : new int[][] {{0, 12}, {22, 32}, {inner, 12}, {inner + 22, 32}}) {
            for (int bit = 0; bit < 8 * span[1]; bit++) {
                byte[] other = frame.clone();
                other[span[0] + bit / 8] ^= (byte) (1 << bit % 8);
                assertThat(keys.add(key(KeyProfile.FULL, other)))
                        .as("bit %d from byte %d", bit, span[0])
                        .isTrue();
            }
        }
    }

    @Test
    void aKeyKeepsNothingOfALongerOneBeforeIt() {
        FlowKeys keys = new FlowKeys(KeyProfile.FIVE_TUPLE);
        UnsafeBuffer to = new UnsafeBuffer(new byte[keys.keyBytes()]);
        keys.write(Parsing.parse(TUNNELLED.bytes()), to, 0);
        keys.write(Parsing.parse(REQUEST.bytes()), to, 0);

        assertThat(HexFormat.of().formatHex(to.byteArray())).isEqualTo(key(KeyProfile.FIVE_TUPLE, REQUEST));
    }

    private static void assertOpposite(KeyProfile profile, Frame request, Frame reply) {
        FlowKeys keys = new FlowKeys(profile);
        UnsafeBuffer both = new UnsafeBuffer(new byte[2 * keys.keyBytes()]);
        Headers out = Parsing.parse(request.macs(NEAR_MAC, FAR_MAC).bytes());
        Headers back = Parsing.parse(reply.macs(FAR_MAC, NEAR_MAC).bytes());

        assertThat(keys.writeNeutral(out, both, 0) && keys.writeNeutral(back, both, keys.keyBytes()))
                .isTrue();
        assertThat(both.byteArray()).startsWith(Arrays.copyOfRange(both.byteArray(), keys.keyBytes(), both.capacity()));
        assertThat(FlowKeys.isReversed(back)).isNotEqualTo(FlowKeys.isReversed(out));
    }

    private static String key(KeyProfile profile, Frame frame) {
        return key(profile, frame.bytes());
    }

    private static String key(KeyProfile profile, byte[] frame) {
        FlowKeys keys = new FlowKeys(profile);
        byte[] key = new byte[keys.keyBytes()];
        assertThat(keys.write(Parsing.parse(frame), new UnsafeBuffer(key), 0)).isTrue();
        return HexFormat.of().formatHex(key);
    }

    private static String rssInput(byte[] frame) {
        byte[] input = new byte[FlowKeys.MAX_RSS_INPUT_BYTES];
        return HexFormat.of()
                .formatHex(input, 0, FlowKeys.writeRssInput(Parsing.parse(frame), new UnsafeBuffer(input), 0));
    }
}
