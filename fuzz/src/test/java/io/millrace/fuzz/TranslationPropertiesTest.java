package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.parser.KeyProfile;
import io.millrace.policy.Nat46;
import io.millrace.policy.Nat64;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class TranslationPropertiesTest {
    private static final String[] HOSTS = {"192.0.2.33", "192.0.2.34"};
    /** A prefix, and the two hosts under it. */
    private static final String[][] PREFIXES = {
        {"2001:db8::/32", "2001:db8:c000:221::", "2001:db8:c000:222::"},
        {"2001:db8:100::/40", "2001:db8:1c0:2:21::", "2001:db8:1c0:2:22::"},
        {"2001:db8:122::/48", "2001:db8:122:c000:2:2100::", "2001:db8:122:c000:2:2200::"},
        {"2001:db8:122:300::/56", "2001:db8:122:3c0:0:221::", "2001:db8:122:3c0:0:222::"},
        {"2001:db8:122:344::/64", "2001:db8:122:344:c0:2:2100:0", "2001:db8:122:344:c0:2:2200:0"},
        {"2001:db8:122:344::/96", "2001:db8:122:344::c000:221", "2001:db8:122:344::c000:222"}
    };

    @Property(tries = 20)
    void sixToFourAfterFourToSixGivesBackThePacketButForTtlIdAndDf(@ForAll Random random, @ForAll KeyProfile profile) {
        String[] prefix = PREFIXES[random.nextInt(PREFIXES.length)];
        try (var near = new TunnelEnd(profile, true, nat46(prefix, 0));
                var far = new TunnelEnd(profile, true, nat46(prefix, 1))) {
            TunnelEnd[] ends = {near, far};
            for (int n = 0; n < 80; n++) {
                int side = random.nextInt(2);
                Frame frame = TunnelTraffic.between(random, HOSTS[side], HOSTS[1 - side], 1400);
                boolean large = frame.ipBytes().length > 1260;

                List<byte[]> wire = ends[side].take("lan", List.of(frame.df().bytes()));
                assertThat(Dissection.of(wire.get(0)).badChecksums()).isEmpty();
                List<byte[]> back = ends[1 - side].take("wan", wire);
                Frame expected = frame.ttl(Dissection.of(frame.bytes()).ttl() - 2)
                        .id(Dissection.of(back.get(0)).id());
                assertThat(back).containsExactly((large ? expected.df() : expected).bytes());
            }
        }
    }

    @Property(tries = 20)
    void whatIsSplitOnTheWayStillReassembles(@ForAll Random random) {
        Frame frame = Frame.udp(HOSTS[0] + ":1", HOSTS[1] + ":2")
                .payload(1233 + random.nextInt(8000))
                .id(77);
        try (var near = new TunnelEnd(KeyProfile.FULL, true, nat46(PREFIXES[0], 0));
                var far = new TunnelEnd(KeyProfile.FULL, true, nat46(PREFIXES[0], 1))) {
            List<byte[]> wire = near.take("lan", frame.fragments(576 + random.nextInt(3000)));
            assertThat(wire).allMatch(piece -> piece.length <= 14 + 1280);
            var whole = new ByteArrayOutputStream();
            for (byte[] piece : far.take("wan", wire)) {
                assertThat(Dissection.of(piece).id()).isEqualTo(77);
                assertThat(Dissection.of(piece).fragmentOffset()).isEqualTo(whole.size());
                whole.write(piece, 14 + 20, piece.length - 14 - 20);
            }
            assertThat(whole.toByteArray()).isEqualTo(Arrays.copyOfRange(frame.ipBytes(), 20, frame.ipBytes().length));
        }
    }

    @Property(tries = 30)
    void bothPathsGiveTheSameBytes(@ForAll Random random, @ForAll KeyProfile profile, @ForAll boolean stateful) {
        String[] prefix = PREFIXES[random.nextInt(PREFIXES.length)];
        Layer layer =
                stateful ? Nat64.of(prefix[0], HOSTS[0]).mtu(1500).address("fd00::1", HOSTS[0]) : nat46(prefix, 0);
        String[] inside = stateful ? new String[] {"fd00::5", prefix[2]} : HOSTS;
        String[] outside = stateful ? HOSTS : new String[] {prefix[1], prefix[2]};
        try (var fast = new TunnelEnd(profile, true, layer);
                var slow = new TunnelEnd(profile, false, layer)) {
            for (int n = 0; n < 120; n++) {
                boolean outbound = random.nextBoolean();
                List<byte[]> frames = outbound
                        ? TunnelTraffic.rough(random, inside[0], inside[1])
                        : TunnelTraffic.rough(random, outside[1], outside[0]);
                String port = outbound ? "lan" : "wan";
                assertThat(fast.take(port, frames)).containsExactlyElementsOf(slow.take(port, frames));
            }
            assertThat(fast.log).isEqualTo(slow.log).contains("lan", "wan");
            assertThat(fast.errors()).isZero();
        }
    }

    private static Nat46 nat46(String[] prefix, int side) {
        return Nat46.builder(prefix[0]).map(HOSTS[side], prefix[1 + side]).build();
    }
}
