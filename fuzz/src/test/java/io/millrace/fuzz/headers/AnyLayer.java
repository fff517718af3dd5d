package io.millrace.fuzz.headers;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.parser.Link;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Meter;
import io.millrace.policy.Microcode;
import io.millrace.policy.Mirror;
import io.millrace.policy.Nat46;
import io.millrace.policy.Nat64;
import io.millrace.policy.Route;
import io.millrace.policy.Shaper;
import io.millrace.policy.Snat;
import io.millrace.policy.Tunnel;
import java.util.List;
import java.util.stream.Stream;

/** Policies made of every kind of layer, over the addresses that {@link StackWriter} uses. */
final class AnyLayer {
    private static final String PREFIX = "2001:db8::/96";

    private AnyLayer() {}

    static PortPolicy policy(Dice dice, Link link) {
        List<Layer> layers =
                Stream.generate(() -> layer(dice)).limit(dice.nextInt(4)).toList();
        PortPolicy policy = PortPolicy.named("lan")
                .link(link)
                .layers(layers)
                .strictTcp(dice.oneIn(4))
                .resetOnEnd(dice.oneIn(4));
        Dice.tell(() -> "lan has " + layers.stream().map(Layer::name).toList());
        return policy;
    }

    private static Layer layer(Dice dice) {
        String family = dice.pick("", "2001:db8::");
        String inside = family + "10.0.0.1";
        String remote = family + "198.51.100.1";
        String outside = family + "203.0.113.1";
        return switch (dice.nextInt(11)) {
            case 0 -> Snat.to(outside).ports(5000, dice.pick(6000, 5001));
            case 1 ->
                Acl.builder()
                        .in(dice.pick(Acl.Action.values()), match(dice))
                        .out(dice.pick(Acl.Action.values()), match(dice))
                        .build();
            case 2 -> Balancer.udp(endpoint(outside), endpoint(inside), endpoint(family + "10.0.0.2"));
            case 3 ->
                Route.of("02:00:00:00:01:01", "02:00:00:00:01:02", "02:00:00:00:01:03")
                        .address("192.0.2.1", "fd99::1");
            case 4 ->
                Tunnel.builder(dice.pick(TunnelType.VXLAN, TunnelType.GENEVE, TunnelType.NVGRE), 7, outside)
                        .macs("02:00:00:00:01:01", "02:00:00:00:01:fe")
                        .peer("0.0.0.0/0", remote)
                        .peer("::/0", remote)
                        .build();
            case 5 -> Nat64.of(PREFIX, "203.0.113.1").address("fd99::1", "192.0.2.1");
            case 6 ->
                Nat46.builder(PREFIX).map("10.0.0.1", "2001:db8::10.0.0.1").build();
            case 7 -> Mirror.to("lan").match(match(dice));
            case 8 -> dice.oneIn(2) ? Meter.in(1_000_000, 4000) : Meter.out(1_000_000, 4000);
            case 9 -> (dice.oneIn(2) ? Shaper.in(1_000_000, 4000) : Shaper.out(1_000_000, 4000)).queue(8000);
            default ->
                Microcode.of(
                        dice.pick("set ip.dscp 46", "dec_ttl@1\nmark_ce@2", "check_mtu 200", "split_over 120"),
                        dice.pick("", "clamp_mss@1 500", "push_vlan@1 9", "set tcp.window@2 1"));
        };
    }

    private static Match match(Dice dice) {
        Match any = Match.any();
        return dice.pick(any, any.proto(6), any.dstPort(5000), any.icmpType(8, 128), any.vlan(7), any.roceQp(1));
    }

    private static String endpoint(String address) {
        return (address.contains(":") ? "[" + address + "]" : address) + ":5000";
    }
}
