package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The engine has room for one connection and one NAT port, so anything that a failure kept would be missed. */
class FailingLayerTest extends Rig {
    private static final NatPool ONE_PORT =
            NatPool.of(List.of(Prefix.of("203.0.113.1"))).withPorts(5000, 5000);
    private static final Step MARK = Step.of("set ip.ttl $0", "");
    private static final Step WRAP = Step.of(
            "wrap vxlan id 9 src 192.0.2.1 dst 192.0.2.2 src_mac 02:00:00:00:01:01 dst_mac 02:00:00:00:01:fe",
            "unwrap vxlan");

    static Stream<Named<Layer>> misuses() {
        return Stream.of(
                Named.of("a throw", decision -> fail()),
                Named.of("no operands", decision -> decision.run(MARK)),
                Named.of(
                        "an operand too many",
                        decision -> decision.operands().putShort(1).run(MARK)),
                Named.of(
                        "endless operands", decision -> IntStream.range(0, 1000).forEach(decision.operands()::putLong)),
                Named.of("call in microcode", decision -> decision.run(Program.assemble("call"), Program.EMPTY)),
                Named.of("no inner headers", decision -> decision.inner().source()),
                Named.of("a signed tunnel id", decision -> decision.expectRepliesInTunnel(-2)),
                Named.of("a blank reason", decision -> decision.drop(" ")),
                Named.of("a port out of range", decision -> decision.setDestination(0, 1, 65_536)),
                Named.of(
                        "a pool of the other family",
                        decision -> decision.translateSource(NatPool.of(List.of(Prefix.of("fd00::1"))))),
                Named.of("no traits", decision -> decision.declare(null)),
                Named.of("another engine's egress", decision -> decision.forwardTo(foreignPort())),
                Named.of("another engine's mirror", decision -> decision.mirror(foreignPort())),
                Named.of("an action that throws", calling(call -> fail() ? null : DropReason.DENIED)),
                Named.of("an edit with operands", calling(call -> call.edit(Program.assemble("set ip.ttl $0")))),
                Named.of("a fork with too many operands", calling(call -> {
                    call.fork(new byte[100]);
                    return null;
                })));
    }

    @ParameterizedTest
    @MethodSource("misuses")
    void aMisuseAfterALeaseCostsOnlyItsPacket(Layer misuse) {
        start(builder()
                .maxConnections(1)
                .port(PortPolicy.named("lan").maxConnections(1).layers(decision -> {
                    boolean unlucky = decision.isFrom(Endpoint.of(client(1)).address());
                    decision.translateSource(ONE_PORT);
                    if (unlucky) {
                        misuse.decide(decision);
                    }
                })));

        List<Fate> fates = process(add(add(new Burst(), "lan", udp(1)), "lan", udp(2)));

        fates.get(0).isDropped(DropReason.LAYER_FAILED);
        fates.get(1).leavesAs("wan", Frame.udp("203.0.113.1:5000", SERVER));
        assertThat(errors).hasSize(1);
        assertThat(ends).isEmpty();
        assertThat(engine.port("lan").connections()).isEqualTo(1);
    }

    @Test
    void aFailureAtARevalidationLeavesTheConnectionAndItsLease() {
        Layer leasing = decision -> decision.translateSource(ONE_PORT);
        start(leasing);
        out(udp(1));

        engine.port("lan").replace(leasing, decision -> fail());
        explained("lan", udp(1)).isDropped(DropReason.LAYER_FAILED);
        engine.port("lan").replace(leasing);

        out(udp(2)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        assertThat(worker.remove(connections(Connection::handle).get(0), now)).isTrue();
        out(udp(2)).leaves("wan");
    }

    @Test
    void aPolicerThatThrowsIsAskedAboutEachPacket() {
        start(decision -> decision.setSource(Address.of("203.0.113.1")), calling(new Action.Policer() {
            @Override
            public boolean tryConform(PacketInfo packet) {
                return fail();
            }

            @Override
            public DropReason run(Call call) {
                return null;
            }
        }));

        IntStream.range(0, 3).forEach(round -> out(REQUEST).leaves("wan"));

        assertThat(errors).isNotEmpty();
    }

    @Test
    void aTestOfSendersThatThrowsCostsOnlyItsPacket() {
        Step wrap = WRAP.hearing((version, high, low) -> (low & 0xff) == 2 || fail());
        start(decision -> decision.run(decision.isOutbound() ? wrap : wrap.inverse()));

        explained("wan", REPLY.inVxlan("192.0.2.3", "192.0.2.1", 9)).isDropped(DropReason.LAYER_FAILED);
        out(REQUEST).leaves("wan");
        explained("wan", REPLY.inVxlan("192.0.2.3", "192.0.2.1", 9)).isDropped(DropReason.LAYER_FAILED);

        in(REPLY.inVxlan("192.0.2.2", "192.0.2.1", 9)).leavesAs("lan", REPLY);
        assertThat(errors).hasSize(2);
    }

    @Test
    void aCallThatIsKeptRefusesEveryUse() {
        List<Action.Call> kept = new ArrayList<>();
        start(calling(call -> kept.add(call) ? null : DropReason.DENIED));
        out(REQUEST).leaves("wan");

        Action.Call late = kept.get(0);
        assertAllRefused(
                late::ipBytes,
                late::payloadBytes,
                late::srcLow,
                late::isIcmpError,
                late::connection,
                () -> late.edit(Program.EMPTY),
                () -> late.mirror("wan"),
                () -> late.fork(new byte[0]));
    }

    @Test
    void aCallThatIsKeptTellsNothingOfLaterPackets() {
        List<Action.Call> kept = new ArrayList<>();
        start(calling(call -> kept.add(call) ? null : DropReason.DENIED));
        out(REQUEST).leaves("wan");

        assertAllRefused(kept.get(0)::key, kept.get(0)::nowNanos, kept.get(0)::worker);
    }

    @Test
    void thePartsOfADecisionThatAreKeptRefuseEveryUse() {
        List<Runnable> uses = new ArrayList<>();
        start(decision -> {
            Operands operands = decision.operands();
            uses.addAll(List.of(decision.inner()::source, decision.arrived()::vlan, decision::userData));
            uses.addAll(List.of(() -> operands.putInt(1), () -> operands.run(MARK), () -> decision.dependOn(1)));
            uses.addAll(List.of(() -> decision.drop("late"), () -> decision.forwardTo(engine.port("wan"))));
        });
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 9)).leaves("wan");

        assertAllRefused(uses.toArray(Runnable[]::new));
    }

    @Test
    void aLayerThatThrowsHasTheTraitsThatItDeclaredFirst() {
        Traits owner = Traits.UNKNOWN.owning(List.of(Prefix.of("203.0.113.1")));

        assertThat(Traits.of(decision -> {
                    decision.declare(owner);
                    fail();
                }))
                .isSameAs(owner);
    }

    private static void assertAllRefused(Runnable... uses) {
        for (int i = 0; i < uses.length; i++) {
            assertThatIllegalStateException().as("use %d", i).isThrownBy(uses[i]::run);
        }
    }

    private static Layer calling(Action action) {
        Step step = Step.calling(action, null);
        return decision -> decision.run(step);
    }

    private static Port foreignPort() {
        try (Engine other = Engine.builder()
                .maxConnections(1)
                .maxWorkers(1)
                .exceptionQueueBytes(1 << 14)
                .port("lan")
                .build()) {
            return other.port("lan");
        }
    }

    /** With an {@link Error}, which is the harder to contain. */
    private static boolean fail() {
        throw new AssertionError("not written yet");
    }
}
