package io.millrace.policy;

import static io.millrace.parser.TunnelType.VXLAN;
import static io.millrace.policy.Overlay.LOCAL;
import static io.millrace.policy.Overlay.VNI;
import static io.millrace.policy.Overlay.withoutPeers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PeersTest extends Gateway {
    private static final String A = "192.0.2.2";
    private static final String B = "192.0.2.3";
    private static final String FAR = "10.1.0.7";

    private final Peers peers = Peers.overIpv4();

    @BeforeEach
    void startTunnel() {
        start(Acl.builder().build(), withoutPeers(VXLAN, LOCAL).peers(peers).build());
    }

    @Test
    void aChangeToAHostRevalidatesOnlyItsConnections() {
        peers.put("0.0.0.0/0", A);
        List<String> hosts = IntStream.range(1, 50).mapToObj(n -> "10.1.0." + n).toList();
        hosts.forEach(this::endpointFor);
        for (Runnable change : List.<Runnable>of(() -> peers.put(FAR, B), () -> peers.remove(FAR))) {
            long before = engine.counters().slowPath();
            change.run();
            assertThat(hosts.stream().filter(host -> endpointFor(host).equals(B)))
                    .hasSize(peers.size() - 1);
            assertThat(engine.counters().slowPath()).isEqualTo(before + 1);
        }
        assertThat(engine.counters().connectionsCreated()).isEqualTo(hosts.size());
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 6})
    void openConnectionsAlwaysGoByTheLongestPrefix(int version) {
        Random random = new Random(version);
        Map<Prefix, String> model = new HashMap<>();
        for (int round = 0; round < 200; round++) {
            int hostBits = random.nextInt(5);
            Prefix prefix = random.nextInt(8) == 0
                    ? Prefix.of(version == 4 ? "0.0.0.0/0" : "fd00::/" + (63 + random.nextInt(3)))
                    : Prefix.of(inner(version, random.nextInt(16) >> hostBits << hostBits) + "/"
                            + ((version == 4 ? 32 : 128) - hostBits));
            String endpoint = "192.0.2." + (2 + random.nextInt(3));
            if (random.nextBoolean()) {
                assertThat(peers.remove(prefix)).isEqualTo(model.remove(prefix) != null);
            } else {
                assertThat(peers.put(prefix.toString(), endpoint))
                        .isEqualTo(!endpoint.equals(model.put(prefix, endpoint)));
            }
            for (int n = 0; n < 16; n++) {
                Address host = inner(version, n);
                assertThat(endpointFor(host.toString()))
                        .isEqualTo(model.keySet().stream()
                                .filter(known -> known.contains(host))
                                .max(Comparator.comparingInt(Prefix::length))
                                .map(model::get)
                                .orElse("no-peer"));
            }
        }
    }

    @Test
    void aConnectionThatAHostOpenedFollowsItAndItsOldEndpointIsHeardNoMore() {
        Frame call = Frame.udp(FAR + ":80", CLIENT);
        peers.put(FAR, A);
        in(call.inVxlan(A, LOCAL, VNI)).leaves("lan");
        peers.put(FAR, B);
        assertThat(endpointFor(FAR)).isEqualTo(B);
        in(call.inVxlan(A, LOCAL, VNI)).isDropped(DropReason.UNKNOWN_PEER);
        in(call.inVxlan(B, LOCAL, VNI)).leaves("lan");
        assertThat(engine.counters().connectionsCreated()).isOne();
    }

    @Test
    void anEndpointIsHeardWhileAnyPrefixOrGroupHasIt() {
        peers.put("10.1.0.0/24", A);
        peers.put("224.0.0.0/4", A, B);
        peers.put("239.0.0.0/8", A, B);
        List<String> prefixes = List.of("10.1.0.0/24", "224.0.0.0/4", "239.0.0.0/8");
        for (int i = 0; i < prefixes.size(); i++) {
            in(Frame.udp(client(i), CLIENT).inVxlan(A, LOCAL, VNI)).leaves("lan");
            peers.remove(prefixes.get(i));
        }
        in(REPLY.inVxlan(A, LOCAL, VNI)).isDropped(DropReason.UNKNOWN_PEER);
    }

    @Test
    void repliesThatHadNoPeerLeaveOnceThereIsOne() {
        peers.put("10.2.0.0/24", A);
        in(Frame.udp(FAR + ":80", CLIENT).inVxlan(A, LOCAL, VNI)).leaves("lan");
        assertThat(endpointFor(FAR)).isEqualTo("no-peer");
        peers.put("10.1.0.0/24", B);
        assertThat(endpointFor(FAR)).isEqualTo(B);
    }

    @Test
    void trafficFindsItsPeerWhileTwoOtherThreadsFillTheTable() {
        peers.put(FAR, A);
        CompletableFuture<?> filled = CompletableFuture.allOf(fill(0x0b00_0000), fill(0x0c00_0000));
        do {
            pass(121); // so that each packet opens a connection, and reads the table
            assertThat(endpointFor(FAR)).isEqualTo(A);
        } while (!filled.isDone());
        filled.join();
        assertThat(peers.size()).isEqualTo(40_001);
        assertThat(endpointFor("12.0.1.1")).isEqualTo(B);
    }

    @Test
    void mistakesChangeNothing() {
        assertThatIllegalArgumentException().isThrownBy(() -> peers.put(FAR, "2001:db8::1"));
        assertThatIllegalArgumentException().isThrownBy(() -> peers.put(FAR, A, A));
        assertThatIllegalArgumentException().isThrownBy(() -> peers.put(FAR));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> withoutPeers(VXLAN, "2001:db8::1").peers(peers))
                .withMessageContaining("Peers.overIpv6()");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        withoutPeers(VXLAN, LOCAL).peers(peers).peer(FAR, A).build());
        assertThat(peers.get(Prefix.of(FAR))).isEmpty();
    }

    private CompletableFuture<Void> fill(int first) {
        return CompletableFuture.runAsync(() -> IntStream.range(first, first + 20_000)
                .forEach(n -> peers.put(Address.ipv4(n).toString(), B)));
    }

    private static Address inner(int version, int number) {
        return Address.of(version == 4 ? "10.1.0." + number : "fd00::" + Integer.toHexString(number));
    }

    /** Where a packet for a host goes, or why nowhere. */
    private String endpointFor(String host) {
        Fate fate = out(
                host.contains(":") ? Frame.udp("[fd01::5]:1", "[" + host + "]:80") : Frame.udp(CLIENT, host + ":80"));
        return fate.outcome().equals("wan") ? host(fate.leaves("wan").destination()) : fate.outcome();
    }
}
