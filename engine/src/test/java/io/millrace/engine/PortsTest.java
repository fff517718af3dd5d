package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PortsTest extends Rig {
    private static final Frame A_TO_B = Frame.udp("10.1.0.1:1", "10.2.0.1:2");
    private static final Frame B_TO_A = Frame.udp("10.2.0.1:2", "10.1.0.1:1");
    private static final PortPolicy A = owning("a", "10.1.0.0/16").network("n");
    private static final PortPolicy B = owning("b", "10.2.0.0/16").network("n");

    @Test
    void aPortThatSendsFromAnothersAddressDoesNotGetItsPackets() {
        start(builder()
                .port("lan")
                .port(PortPolicy.named("red").owns(Match.any().dst("10.9.0.0/16")))
                .port(PortPolicy.named("blue").owns(Match.any().dst("10.2.0.0/16"))));
        for (String thief : List.of("lan", "red")) {
            String victim = thief.equals("lan") ? "10.2.0.5:1000" : "10.2.0.5:2000";
            send(thief, Frame.udp(victim, SERVER).bytes()).leaves("wan");
            in(Frame.udp(SERVER, victim)).leaves("blue");
        }
    }

    @Test
    void aFrameFromTheUplinkGoesToItsOwnerOrIsDropped() {
        start(builder().port(A).port(B));
        in(Frame.udp(SERVER, "10.2.0.1:1")).leaves("b");
        in(REPLY).isDropped(DropReason.NO_OWNER);
        engine.addPort(PortPolicy.named("rest"));
        in(REPLY).leaves("rest");
    }

    @ParameterizedTest
    @EnumSource
    void aReplyFindsItsPortThoughNoPortOwnsIt(KeyProfile profile) {
        start(builder().keyProfile(profile).port(owning("lan", "10.1.0.0/16")));
        out(REQUEST).leaves("wan");
        in(REPLY).leaves("lan");
        in(Frame.udp(SERVER, client(1))).isDropped(DropReason.NO_OWNER);
    }

    @Test
    void aPortThatSendsFromAnAddressItDoesNotOwnBlocksNobody() {
        start(builder().port(owning("red", "10.1.0.0/16")).port(owning("blue", "10.2.0.0/16")));
        Frame blues = Frame.udp("10.2.0.5:1", SERVER);
        Frame discover = Frame.udp("0.0.0.0:68", "255.255.255.255:67");
        for (String port : List.of("red", "blue")) {
            send(port, blues).leaves("wan");
            send(port, discover).leaves("wan");
        }
        in(Frame.udp(SERVER, "10.2.0.5:1")).leaves("blue");
        assertThat(open()).isEqualTo(4);
    }

    @Test
    void aFirstPacketThatItsOwnProgramDropsLeavesNoWayIn() {
        Program hop = Program.assemble("dec_ttl");
        start(DENY_IN, decision -> decision.run(hop, hop));
        out(REQUEST.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        in(REPLY).isDropped(DropReason.DENIED);
        assertThat(engine.counters().connectionsCreated()).isZero();
    }

    @Test
    void aPortThatIsMovedAheadTakesTheConnectionsThatItOwns() {
        PortPolicy wide = owning("wide", "10.0.0.0/8");
        start(builder().port(wide).port(A));
        Frame inbound = Frame.udp(SERVER, "10.1.0.1:1");
        in(inbound).leaves("wide");
        engine.replacePorts(List.of(A, wide));
        in(inbound).leaves("a");
        assertThat(List.of(engine.port("a").connections(), engine.port("wide").connections()))
                .containsExactly(1, 0);
    }

    @Test
    void portsOfOneNetworkMeetThroughBothPoliciesAsOneConnection() {
        start(builder().port(A.layers(DENY_IN)).port(B).port(owning("c", "10.3.0.0/16")));
        send("b", B_TO_A).isDropped(DropReason.DENIED);
        send("a", A_TO_B).leavesAs("b", A_TO_B);
        send("b", B_TO_A).leavesAs("a", B_TO_A);
        assertThat(List.of(
                        open(), engine.port("a").connections(), engine.port("b").connections()))
                .containsOnly(1);

        send("a", Frame.udp("10.1.0.1:1", "10.3.0.1:1")).leaves("wan");
        send("c", A_TO_B).leaves("wan");
    }

    @Test
    void theUplinkCannotUseANeighboursAddress() {
        start(builder().port(A).port(B.owns(Match.any().dst("10.2.0.0/16").vlan(20))));
        in(B_TO_A).isDropped(DropReason.SPOOFED);
        in(Frame.udp(SERVER, "10.1.0.1:1")).leaves("a");
        in(Frame.icmpError(
                        "10.2.0.1",
                        "10.1.0.1",
                        11,
                        0,
                        0,
                        Frame.udp("10.1.0.1:1", SERVER).ipBytes()))
                .isDropped(DropReason.SPOOFED);
    }

    @Test
    void aBareIpPacketGetsAHeaderBeforeAnEthernetPort() {
        start();
        for (int i = 0; i < 2; i++) {
            Burst burst = new Burst(1).from(engine.port("lan")).link(Link.IP).headroom(14);
            byte[] packet = REQUEST.ipBytes();
            burst.add(ByteBuffer.allocate(14 + packet.length).put(14, packet).array(), 14, packet.length);
            assertThat(process(burst).get(0).bytes())
                    .isEqualTo(REQUEST.macs("00:00:00:00:00:00", "00:00:00:00:00:00")
                            .bytes());
        }
    }

    @Test
    void portsAddedOneByOneOwnWhatTheyWouldTogetherAndTakeItFromTheRestAndTheUplink() {
        start(builder().port(A).port("rest"));
        in(Frame.udp(SERVER, "10.100.7.1:1")).leaves("rest");
        send("a", A_TO_B).leaves("wan");
        for (int i = 0; i < 100; i++) {
            engine.addPort(owning("p" + i, "10.100." + i / 2 + ".0/24"));
        }
        engine.addPort(B);
        for (int i = 0; i < 50; i++) {
            in(Frame.udp(SERVER, "10.100." + i + ".1:2")).leaves("p" + 2 * i);
        }
        in(Frame.udp(SERVER, "10.100.7.1:1")).leaves("p14");
        send("a", A_TO_B).leaves("b");
    }

    @Test
    void nothingKeepsAPortThatWasRemovedLongAgo() {
        start(builder().port(A));
        int first = engine.addPort(B).id();
        for (int i = 0; i < 600; i++) {
            send("b", REQUEST).leaves("wan");
            engine.port("b").remove();
            poll();
            engine.addPort(B);
        }
        assertThat(engine.port(first).name()).isEqualTo("(removed)");
        assertThat(engine.port(first + 599).name()).isEqualTo("b");
    }

    @Test
    void theReceiversPolicyAndLimitCountToo() {
        start(builder().port(A).port(B.maxConnections(1)));
        send("a", A_TO_B).leaves("b");
        send("b", B_TO_A).leaves("a");
        send("a", A_TO_B).leaves("b");
        send("a", A_TO_B.vlans(7)).isDropped(DropReason.PORT_LIMIT);
        engine.port("b").replace(DENY_IN);
        send("a", A_TO_B).isDropped(DropReason.DENIED);
        assertThat(List.of(
                        open(), engine.port("a").connections(), engine.port("b").connections()))
                .containsOnly(0);
    }

    @Test
    void aNewNeighbourTakesOverTrafficThatWentToTheUplink() {
        start(builder().port(A));
        send("a", A_TO_B).leaves("wan");
        engine.addPort(B);
        send("a", A_TO_B).leaves("b");
    }

    @Test
    void aBareIpPortGainsAndLosesEthernetAtTheUplink() {
        start(builder().port(PortPolicy.named("lan").link(Link.IP).layers(DENY_IN)));
        for (int i = 0; i < 2; i++) {
            out(REQUEST).leavesAs("wan", REQUEST.macs("00:00:00:00:00:00", "00:00:00:00:00:00"));
            assertThat(in(REPLY.padTo(60)).bytes()).isEqualTo(REPLY.ipBytes());
        }
    }

    @Test
    void aBareIpPortsRejectionGoesBackToTheSendersMac() {
        start(builder().port(PortPolicy.named("lan").link(Link.IP).layers(Decision::reject)));
        in(REPLY);
        out(REQUEST);
        List<Fate> answers = poll();
        assertThat(answers.get(0).leaves("wan").dstMac()).isEqualTo("02:00:00:00:00:01");
        assertThat(answers.get(1).link()).isEqualTo(Link.IP);
    }

    @Test
    void neighboursGetTheirOwnLinkWithoutAnUplink() {
        start(Engine.builder().maxConnections(4).port(A.link(Link.IP)).port(B));
        assertThat(send("a", A_TO_B).link()).isEqualTo(Link.ETHERNET);
        assertThat(send("b", B_TO_A).bytes()).isEqualTo(B_TO_A.ipBytes());
    }

    @Test
    void ethernetNeighboursKeepTheirHeadersBesideABareUplink() {
        start(builder().uplink("wan", Link.IP).port(A).port(B));
        send("a", A_TO_B.vlans(7)).leavesAs("b", A_TO_B.vlans(7));
        assertThat(send("a", REQUEST).bytes()).isEqualTo(REQUEST.ipBytes());
    }

    @Test
    void aRemovedPortStopsAtOnceAndItsConnectionsEndAtTheNextPolls() {
        start();
        out(REQUEST);
        out(udp(1));
        Port lan = engine.port("lan");
        Burst late = add(new Burst(), "lan", REQUEST);
        lan.remove();

        process(late).get(0).isDropped(DropReason.UNKNOWN_PORT);
        poll();
        assertThat(ends).containsExactly(EndReason.REVOKED, EndReason.REVOKED);
        assertThatIllegalStateException().isThrownBy(lan::remove).withMessageContaining("was removed");
        assertThat(engine.addPort(PortPolicy.named("lan")).id()).isNotEqualTo(lan.id());
    }

    @Test
    void aRefusedChangeLeavesTheRunningPolicy() {
        start(builder().port("lan", DENY_IN).port(A));
        List<Runnable> changes = List.of(
                () -> engine.addPort(A),
                () -> engine.addPort(owning("wan", "10.9.0.0/16")),
                () -> engine.addPort(PortPolicy.named("second")),
                () -> engine.port("lan").replace(B),
                () -> engine.replacePorts(List.of(PortPolicy.named("lan").link(Link.IP))));
        changes.forEach(change -> assertThatIllegalArgumentException().isThrownBy(change::run));
        assertThatIllegalStateException().isThrownBy(() -> engine.port("wan").replace());

        assertThat(engine.ports()).extracting(Port::name).containsExactly("lan", "a", "wan");
        in(REPLY).isDropped(DropReason.DENIED);
    }

    @Test
    void thousandsOfPortsAreAddedReplacedAndRemoved() {
        int count = 3000;
        start(builder().maxConnections(count));
        IntFunction<String> host = i -> client(i).replace(":40000", "");
        List<PortPolicy> policies = IntStream.range(0, count)
                .mapToObj(i -> owning("p" + i, host.apply(i)))
                .toList();
        engine.replacePorts(policies.subList(0, count - 10));
        policies.subList(count - 10, count).forEach(engine::addPort);
        IntStream.range(0, count).forEach(i -> in(Frame.udp(SERVER, client(i))).leaves("p" + i));

        IntStream.range(0, 10).forEach(i -> engine.port("p" + i).replace(DENY));
        IntStream.range(10, 20).forEach(i -> engine.port("p" + i).remove());
        IntStream.range(0, count).forEach(i -> in(Frame.udp(SERVER, client(i))));
        assertThat(engine.counters().fastPath()).isEqualTo(count - 20);
        assertThat(engine.counters().drops(DropReason.DENIED)).isEqualTo(10);
        assertThat(engine.counters().drops(DropReason.NO_OWNER)).isEqualTo(10);

        engine.replacePorts(List.of());
        poll();
        assertThat(ends).hasSize(count);
    }

    private static PortPolicy owning(String name, String prefix) {
        return PortPolicy.named(name).owns(Match.any().dst(prefix));
    }
}
