package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.AddressSet;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.NatPool.Filtering;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The runs are too short for the optimising compiler, so escape analysis hides nothing. */
class AllocationTest extends Gateway {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final Match WEB = Match.any().dstPort(80);
    private static final Layer OWN = decision -> {
        if (decision.matches(WEB) && decision.vlan() == 9) {
            decision.drop();
        }
    };
    private static final String OUTSIDE = POOL + ":40000";
    private static final int STRIDE = 256;
    private static final int HEADROOM = 64;

    private final ByteBuffer memory = ByteBuffer.allocateDirect(32 * STRIDE);
    private final Burst traffic = new Burst().headroom(HEADROOM);

    @ParameterizedTest
    @EnumSource
    void hitsAllocateNothing(KeyProfile profile) {
        start(profile);
        byte[][] frames = bytes(
                REQUEST,
                Frame.tcp(CLIENT, SERVER),
                REQUEST.vlans(7),
                Frame.udp("[fd00::5]:1", "[2001:db8::7]:1"),
                REQUEST.inVxlan("10.0.0.1", "192.0.2.2", 7));
        assertThat(allocatedBy(round -> process("lan", frames))).isZero();
        assertThat(engine.counters().slowPath()).isEqualTo(frames.length);
    }

    @ParameterizedTest
    @EnumSource
    void openingReportingAndExpiringConnectionsAllocatesNothing(KeyProfile profile) {
        start(profile);
        byte[][] frames = IntStream.range(0, 32)
                .mapToObj(i -> Frame.tcp(client(i), SERVER).flags("S").bytes())
                .toArray(byte[][]::new);
        assertThat(allocatedBy(round -> {
                    process("lan", frames);
                    drainAfter(241);
                }))
                .isZero();
        assertThat(engine.counters().connectionsCreated())
                .isEqualTo(engine.counters().received());
        assertThat(open()).isZero();
    }

    @Test
    void norDoSetsBranchesForwardsBlocksAndOpenPorts() {
        AddressSet blocked = AddressSet.of("blocked", "192.0.2.1", "10.9.0.0/16");
        Acl acl = Acl.builder()
                .out(Acl.Action.DENY, Match.any().dst(blocked).from("lan").not(WEB.proto("tcp")))
                .build();
        Branch branch = Branch.builder()
                .on(
                        "0.0.0.0/0",
                        acl,
                        Nat.builder().map("10.0.0.11", "203.0.113.11").build(),
                        Dnat.of(WEB.dst(POOL), "10.0.0.7"),
                        Snat.to(POOL).ports(40_000, 40_000).block(1).filtering(Filtering.ENDPOINT_INDEPENDENT))
                .build();
        start(builder().port(PortPolicy.named("lan").sources("10.0.0.0/8").layers(branch)));
        byte[][] outbound = bytes(REQUEST, Frame.udp("10.0.0.11:1", SERVER), Frame.udp("10.0.0.11:1", POOL + ":80"));
        byte[][] inbound = bytes(Frame.udp("192.0.2.9:7", OUTSIDE), Frame.udp(SERVER, POOL + ":80"));

        assertThat(allocatedBy(round -> {
                    process("lan", outbound);
                    process("wan", inbound);
                    drainAfter(241);
                }))
                .isZero();
        assertThat(engine.counters().dropped()).isZero();
    }

    @Test
    void norDoFragmentsErrorsRefusalsAndResets() {
        start(KeyProfile.FULL);
        List<byte[]> pieces = Frame.udp(SERVER, OUTSIDE).payload(60).fragments(68);
        byte[][] outbound = bytes(REQUEST, Frame.arp(), REQUEST.ttl(1));
        byte[][] inbound = {
            pieces.get(1),
            pieces.get(0),
            Frame.icmpError(
                            "192.0.2.9",
                            POOL,
                            3,
                            3,
                            0,
                            Frame.udp(OUTSIDE, SERVER).ipBytes())
                    .bytes(),
            Frame.tcp(SERVER, "203.0.113.2:80").bytes(),
            Frame.tcp(SERVER, CLIENT).bytes(),
            new byte[20]
        };
        assertThat(allocatedBy(round -> {
                    process("lan", outbound);
                    process("wan", inbound);
                    drainAfter(0);
                    drainAfter(7441);
                }))
                .isZero();
        assertThat(engine.counters().generated()).isPositive();
    }

    @Test
    void norDoConnectionsThatReturnDirectlyOrHavePeersThatMayChange() {
        Peers peers = Peers.overIpv4();
        peers.put("198.51.100.0/24", Overlay.PEER);
        Tunnel tunnel = Overlay.withoutPeers(TunnelType.VXLAN, Overlay.LOCAL)
                .peers(peers)
                .build();
        Balancer farm = Balancer.builder(DirectReturn.of(DirectReturn.Type.GUE, "fd00::1"))
                .tcp("203.0.113.2:80")
                .backend("fd00::7")
                .backend("fd00::8", 3)
                .build();
        start(builder()
                .port("lan", farm)
                .port(PortPolicy.named("vm").owns(Match.any().vni(Overlay.VNI)).layers(tunnel)));
        assertThat(BackendHealth.of(engine).markDown("fd00::9")).isNotNull();
        Frame syn = Frame.tcp(SERVER, "203.0.113.2:80").flags("S");
        byte[][] calls = bytes(syn, syn.flags("A").seq(1));
        byte[][] requests = bytes(REQUEST, REQUEST);
        assertThat(allocatedBy(round -> {
                    process("wan", calls);
                    process("vm", requests);
                    drainAfter(7441);
                }))
                .isZero();
        assertThat(engine.counters().sent()).isEqualTo(2 * engine.counters().connectionsCreated());
    }

    private void start(KeyProfile profile) {
        Acl acl = Acl.builder()
                .in(Acl.Action.ALLOW, Match.any().dstPort(8080))
                .in(Acl.Action.REJECT, Match.any())
                .build();
        Route route = Route.of("02:00:00:00:01:01", "02:00:00:00:01:02", "02:00:00:00:01:03")
                .address("10.0.0.1");
        start(builder()
                .keyProfile(profile)
                .onConnectionEnd((connection, why) -> {})
                .port(PortPolicy.named("lan")
                        .resetOnEnd(true)
                        .layers(
                                OWN,
                                acl,
                                Balancer.tcp("203.0.113.2:80", "10.0.0.7:8080"),
                                Snat.to(POOL).portsPerSource(9),
                                route)));
    }

    /** The least of a few runs, since the JVM itself allocates on a thread now and then, as it links and compiles. */
    private static long allocatedBy(IntConsumer round) {
        long least = Long.MAX_VALUE;
        for (int run = 0; run < 5; run++) {
            long before = THREADS.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 8; i++) {
                round.accept(i);
            }
            least = Math.min(least, THREADS.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }

    private void process(String port, byte[][] frames) {
        traffic.clear().from(engine.port(port));
        for (int i = 0; i < frames.length; i++) {
            int at = i * STRIDE + HEADROOM;
            traffic.add(memory.put(at, frames[i]), at, frames[i].length);
        }
        worker.process(traffic, now);
    }

    private void drainAfter(int seconds) {
        now += seconds * 1_000_000_000L;
        while (worker.nextDeadline() <= now) {
            worker.poll(traffic.clear(), now);
        }
    }

    private static byte[][] bytes(Frame... frames) {
        return Arrays.stream(frames).map(Frame::bytes).toArray(byte[][]::new);
    }
}
