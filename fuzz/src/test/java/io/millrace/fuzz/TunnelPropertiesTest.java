package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Mirror;
import io.millrace.policy.Snat;
import io.millrace.policy.Tunnel;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class TunnelPropertiesTest {
    private static final String[][] HOSTS = {{"10.0.0.5", "10.0.1.7"}, {"fd00::5", "fd00:1::7"}};
    private static final String[][] UNDERLAYS = {{"192.0.2.1", "192.0.2.2"}, {"2001:db8::1", "2001:db8::2"}};

    /** One tunnel, as both its ends have it. */
    private record Leg(TunnelType type, int vni, int underlay, int optionBytes) {
        static List<Leg> oneOrTwo(Random random) {
            List<Leg> legs = new ArrayList<>();
            for (int count = 1 + random.nextInt(2); count > 0; count--) {
                TunnelType type = List.of(TunnelType.VXLAN, TunnelType.GENEVE, TunnelType.NVGRE)
                        .get(random.nextInt(3));
                int optionBytes = type == TunnelType.GENEVE ? 4 * random.nextInt(4) : 0;
                legs.add(new Leg(type, random.nextInt(1 << 24), random.nextInt(2), optionBytes));
            }
            return legs;
        }

        Tunnel.Builder at(int side) {
            String peer = UNDERLAYS[underlay][1 - side];
            Tunnel.Builder tunnel = Tunnel.builder(type, vni, UNDERLAYS[underlay][side])
                    .macs("02:00:00:00:01:01", "02:00:00:00:01:fe")
                    .peer("0.0.0.0/0", peer)
                    .peer("::/0", peer);
            return optionBytes == 0 ? tunnel : tunnel.option(0xffff, 1, new byte[optionBytes]);
        }
    }

    @Property(tries = 30)
    void unwrappingGivesBackWhatWasWrappedWhicheverEndBegins(@ForAll Random random, @ForAll KeyProfile profile) {
        List<Leg> legs = Leg.oneOrTwo(random);
        try (var near = new TunnelEnd(profile, true, layers(legs, 0));
                var far = new TunnelEnd(profile, true, layers(legs, 1))) {
            TunnelEnd[] ends = {near, far};
            for (int n = 0; n < 60; n++) {
                int side = random.nextInt(2);
                String[] hosts = HOSTS[random.nextInt(2)];
                Frame frame = TunnelTraffic.between(random, hosts[side], hosts[1 - side], 1200);
                byte[] sent = (legs.get(0).type == TunnelType.NVGRE ? frame.vlans() : frame).bytes();

                List<byte[]> wire = ends[side].take("lan", List.of(sent));
                assertThat(Dissection.of(wire.get(0)).badChecksums()).isEmpty();
                assertThat(ends[1 - side].take("wan", wire)).containsExactly(sent);
            }
        }
    }

    @Property(tries = 30)
    void bothPathsGiveTheSameBytesAndNoneOverTheMtu(@ForAll Random random, @ForAll KeyProfile profile) {
        List<Leg> legs = Leg.oneOrTwo(random);
        List<Layer> layers = new ArrayList<>(random.nextInt(4) == 0 ? List.of(Mirror.to("lan")) : List.of());
        layers.add(Snat.to("203.0.113.1"));
        legs.forEach(leg -> layers.add(leg.at(0).clampMss(random.nextBoolean()).build()));
        try (var fast = new TunnelEnd(profile, true, layers.toArray(Layer[]::new));
                var slow = new TunnelEnd(profile, false, layers.toArray(Layer[]::new));
                var far = new TunnelEnd(profile, true, layers(legs, 1))) {
            for (int n = 0; n < 100; n++) {
                String[] hosts = HOSTS[random.nextInt(2)];
                boolean outbound = random.nextInt(3) != 0;
                List<byte[]> frames = outbound
                        ? TunnelTraffic.rough(random, hosts[0], hosts[1])
                        : far.take(
                                "lan",
                                TunnelTraffic.rough(random, hosts[1], hosts[0].replace("10.0.0.5", "203.0.113.1")));
                String port = outbound ? "lan" : "wan";
                int logged = fast.log.size();
                List<byte[]> sent = fast.take(port, frames);
                assertThat(sent).containsExactlyElementsOf(slow.take(port, frames));
                List<String> ports = fast.log.subList(logged, fast.log.size()).stream()
                        .filter(List.of("lan", "wan")::contains)
                        .toList();
                for (int i = 0; i < sent.size(); i++) {
                    assertThat(ports.get(i).equals("lan") || sent.get(i).length <= 14 + 1500)
                            .isTrue();
                }
            }
            assertThat(fast.log).isEqualTo(slow.log).contains("lan", "wan");
            assertThat(fast.errors()).isZero();
        }
    }

    private static Layer[] layers(List<Leg> legs, int side) {
        return legs.stream().map(leg -> leg.at(side).build()).toArray(Layer[]::new);
    }
}
