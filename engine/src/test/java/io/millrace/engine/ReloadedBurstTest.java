package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fast path revalidates a connection before the packets ahead of its own have been forwarded, which must not show. */
class ReloadedBurstTest extends Rig {
    private static final NatPool ONE_PORT =
            NatPool.of(List.of(Prefix.of("192.0.2.1"))).withPorts(2000, 2000);
    private static final int CLIENTS = 12;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void oneBurstKeepsMovesAndEndsConnections(boolean fastPath) {
        start(builder().fastPath(fastPath).port("lan"));
        for (int i = 1; i <= 4; i++) {
            confirm("lan", client(i));
        }
        engine.port("lan").replace(DENY_IN, decision -> {
            if (decision.source().equals(Endpoint.of(client(2)))) {
                decision.setSource(Endpoint.of("192.0.2.1:2"));
            } else if (decision.source().equals(Endpoint.of(client(3)))) {
                decision.drop();
            }
        });
        long hits = engine.counters().fastPath();

        Burst burst = new Burst();
        for (int client : new int[] {1, 2, 3, 4, 1, 2, 3, 4}) {
            add(burst, "lan", udp(client));
        }
        List<Fate> fates = process(add(burst, "wan", Frame.udp(SERVER, "192.0.2.1:2")));

        for (int first = 0; first < 8; first += 4) {
            fates.get(first).leavesAs("wan", udp(1));
            fates.get(first + 1).leavesAs("wan", Frame.udp("192.0.2.1:2", SERVER));
            fates.get(first + 2).isDropped(DropReason.DENIED);
            fates.get(first + 3).leavesAs("wan", udp(4));
        }
        fates.get(8).leavesAs("lan", Frame.udp(SERVER, client(2)));
        assertThat(ends).containsExactly(EndReason.REVOKED);
        assertThat(connections(Connection::clientPackets)).containsExactly(4L, 4L, 4L);
        assertThat(engine.counters().fastPath() - hits).isEqualTo(fastPath ? 3 : 0);
    }

    @Test
    void anOutcomeThatAnotherWorkerOvertakesGivesBackItsNatPort() {
        AtomicReference<Runnable> meanwhile = new AtomicReference<>(() -> {});
        Step pause = Step.calling(
                call -> {
                    meanwhile.getAndSet(() -> {}).run();
                    return null;
                },
                null);
        start(builder()
                .port("lan")
                .port(PortPolicy.named("other")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .layers(decision -> decision.run(pause))));
        Worker second = engine.newWorker();
        Frame ahead = Frame.udp("10.9.0.1:1", SERVER);
        send("other", ahead);
        out(udp(1));
        engine.port("lan").replace(decision -> decision.translateSource(ONE_PORT));
        meanwhile.set(() -> {
            engine.port("lan").replace(DENY_IN);
            second.process(add(new Burst(), "lan", udp(1)), now);
        });

        process(add(add(new Burst(), "other", ahead), "lan", udp(1))).get(1).leavesAs("wan", udp(1));

        engine.port("lan").replace(decision -> decision.translateSource(ONE_PORT));
        Burst later = add(new Burst(), "lan", udp(2));
        second.process(later, now);
        fates(later).get(0).leavesAs("wan", Frame.udp("192.0.2.1:2000", SERVER));
    }

    @Test
    void aClosedConnectionKeepsItsNatPortUntilItsEarlierPacketHasLeft() {
        List<Long> packetsAtEnd = new ArrayList<>();
        start(builder()
                .onConnectionEnd((connection, why) -> packetsAtEnd.add(connection.clientPackets()))
                .port("lan"));
        establish(client(2));
        engine.port("lan").replace(decision -> decision.translateSource(ONE_PORT));
        Frame late = Frame.tcp(client(1), SERVER).flags("A").seq(1).ack(1);
        out(Frame.tcp(client(1), SERVER).flags("S").seq(0));
        in(Frame.tcp(SERVER, "192.0.2.1:2000").flags("RA").ack(1));
        out(late);

        List<Fate> fates = process(add(add(new Burst(), "lan", late), "lan", data(client(2))));

        fates.forEach(fate -> fate.leaves("wan"));
        assertThat(packetsAtEnd).containsExactly(3L);
    }

    @Test
    void burstsBetweenReloadsFareAsTheyDoWithoutTheFastPath() {
        for (int seed = 0; seed < 3; seed++) {
            assertThat(forwardBetweenReloads(seed, true))
                    .as("seed %d", seed)
                    .containsExactlyElementsOf(forwardBetweenReloads(seed, false));
        }
    }

    private List<String> forwardBetweenReloads(int seed, boolean fastPath) {
        ends.clear();
        start(builder().fastPath(fastPath).port("lan"));
        Random random = new Random(seed);
        int[] outsidePorts = new int[CLIENTS];
        List<String> results = new ArrayList<>();
        for (int round = 0; round < 30; round++) {
            for (int i = 0; i < 3; i++) {
                outsidePorts[random.nextInt(CLIENTS)] = random.nextInt(CLIENTS) - 2;
            }
            engine.port("lan").replace(DENY_IN, translating(outsidePorts.clone()));
            Burst burst = new Burst();
            while (!burst.isFull()) {
                addAnyFrame(burst, random, outsidePorts);
            }
            process(burst)
                    .forEach(fate -> results.add(fate.verdict() + " " + fate.reason() + " "
                            + HexFormat.of().formatHex(fate.bytes())));
            results.add(ends.toString());
            results.addAll(connections(c -> c.tcpState() + " " + c.clientPackets() + " " + c.serverBytes()).stream()
                    .sorted()
                    .toList());
        }
        assertThat(errors).isEmpty();
        engine.close();
        return results;
    }

    /** By client, whose source port is its number. A negative port refuses it, and 0 leaves it as it is. */
    private static Layer translating(int[] outsidePorts) {
        return decision -> {
            int port = decision.isOutbound() ? outsidePorts[decision.source().port() - 1] : 0;
            if (port < 0) {
                decision.drop();
            } else if (port > 0) {
                decision.setSource(Endpoint.of("192.0.2.1:" + port));
            }
        };
    }

    private void addAnyFrame(Burst burst, Random random, int[] outsidePorts) {
        int client = random.nextInt(CLIENTS);
        boolean reply = random.nextInt(3) == 0;
        String inside = "10.0.0.5:" + (client + 1);
        String outside = outsidePorts[client] > 0 ? "192.0.2.1:" + outsidePorts[client] : inside;
        String source = reply ? SERVER : inside;
        String destination = reply ? outside : SERVER;
        Frame frame = client % 2 == 0
                ? Frame.udp(source, destination)
                : Frame.tcp(source, destination)
                        .flags(
                                random.nextInt(8) == 0
                                        ? List.of("S", "SA", "FA", "R").get(random.nextInt(4))
                                        : "A");
        add(burst, reply ? "wan" : "lan", frame.macs("02:00:00:00:01:0" + random.nextInt(8) / 6, "02:00:00:00:00:02"));
    }
}
