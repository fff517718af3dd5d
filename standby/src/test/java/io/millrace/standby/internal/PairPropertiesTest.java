package io.millrace.standby.internal;

import static io.millrace.standby.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.standby.Gateway;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever befalls a pair, once it is left alone it agrees. {@code -Dpair.seeds=N} runs more histories. */
class PairPropertiesTest {
    private static final int BLOCK = 16;

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("pair.seeds", 12));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void theLaterPromotionForwardsAndBothHaveTheSameConnections(int seed) {
        var dice = new SplittableRandom(seed);
        boolean blocks = seed % 2 == 1;
        Snat snat = Gateway.SNAT.ports(2048, 2111);
        // Few ports and little room, so that both change hands all the time.
        try (var pair = Pair.running(() ->
                Gateway.with(Acl.denyIn(), blocks ? snat.block(BLOCK) : snat).maxConnections(48))) {
            for (int event = 0; event < 60; event++) {
                disturb(pair, dice.nextBoolean() ? pair.a : pair.b, dice);
                for (int moment = dice.nextInt(8); moment > 0; moment--) {
                    talk(pair.a, dice);
                    talk(pair.b, dice);
                    pair.run(dice.nextInt(20) == 0 ? 2200 : dice.nextInt(30));
                }
            }
            pair.a.frozen = pair.b.frozen = false;
            pair.cut(false).run(3000);

            long a = pair.a.agent.view().role().promotion();
            long b = pair.b.agent.view().role().promotion();
            if (a != b) {
                assertThat(List.of(pair.a.forwarding, pair.b.forwarding)).containsExactly(a > b, b > a);
            }
            assertThat(pair.a.forwarding && pair.b.forwarding).isFalse();
            assertThat(open(pair.a)).isEqualTo(open(pair.b));
            assertThat(pair.a.log.toString() + pair.b.log).doesNotContain("internal error", "no sense");
            assertOneOwnerForEach(blocks ? BLOCK : 1, pair.a.gateway);
            assertOneOwnerForEach(blocks ? BLOCK : 1, pair.b.gateway);
        }
    }

    /** In a full table closed connections give way, and not always the same ones. */
    private static List<String> open(Pair.Side side) {
        return side.connections().stream()
                .filter(line -> !line.contains("RESET"))
                .toList();
    }

    private static void disturb(Pair pair, Pair.Side side, SplittableRandom dice) {
        switch (dice.nextInt(12)) {
            case 0, 1, 2 -> side.agent.promote();
            case 3 -> side.agent.demote();
            case 4 -> side.start();
            case 5 -> side.startAgent(side.agent.view().role());
            case 6 -> pair.cut(true);
            case 7 -> side.wire.cut = true;
            case 8 -> side.frozen = true;
            case 9 -> side.wire.framesPerPoll = 1 + dice.nextInt(4);
            default -> {
                pair.cut(false);
                pair.a.frozen = pair.b.frozen = false;
            }
        }
    }

    private static void talk(Pair.Side side, SplittableRandom dice) {
        for (int i = 0; side.forwarding && i < 8; i++) {
            String client = client(dice.nextInt(80));
            switch (dice.nextInt(5)) {
                case 0 -> side.gateway.call(client);
                case 1 -> side.gateway.handshake(client);
                case 2 -> side.gateway.reset(client);
                default -> side.gateway.remove(client);
            }
        }
    }

    private static void assertOneOwnerForEach(int ports, Gateway gateway) {
        Map<String, String> owners = new HashMap<>();
        for (List<String> use : gateway.each(c -> List.of(
                c.protocol() + " " + c.translatedClient().port() / ports,
                c.client().toString()))) {
            assertThat(owners.computeIfAbsent(use.get(0), port -> use.get(1))).isEqualTo(use.get(1));
        }
    }
}
