package io.millrace.fuzz;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;

/** Two hosts that mostly keep to TCP's rules, or exchange datagrams, under some tags and up to two tunnels. */
final class Conversation {
    private static final String[] SCRIPT = {"S", "SA", "A"};
    private static final String[] ODD_FLAGS = {"S", "SA", "R", "RA", "FA", "F", "SF", "SR", "UA", "EA"};

    /** A packet. A bare one lacks Ethernet, and a damaged one has a wrong bit. */
    @SuppressWarnings("ArrayRecordComponent")
    record Sent(Conversation of, boolean reply, boolean bare, boolean damaged, byte[] bytes) {}

    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Tunnel(int kind, boolean ipv6, int[] vlans) {}

    private final boolean tcp;
    private final boolean bare;
    private final String client;
    private final String server;
    private final int[] vlans;
    private final List<Tunnel> tunnels = new ArrayList<>();
    private final long[] next = new long[2];
    private String seenClient;
    private String seenServer;
    private int turn;

    Conversation(Dice dice) {
        tcp = !dice.oneIn(4);
        boolean ipv6 = dice.oneIn(3);
        seenClient = client =
                (ipv6 ? "[fd00::%d]:%d" : "10.0.0.%d:%d").formatted(1 + dice.nextInt(3), 5000 + dice.nextInt(40));
        seenServer = server = ipv6 ? "[64:ff9b::808:808]:80" : "198.51.100.7:80";
        vlans = tags(dice);
        for (int depth = dice.pick(0, 0, 0, 1, 1, 2); depth > 0; depth--) {
            tunnels.add(new Tunnel(dice.nextInt(8), dice.oneIn(3), tags(dice)));
        }
        bare = dice.oneIn(8);
        next[0] = dice.pick(0L, 0xffff_ff00L, 0x7fff_ff00L);
        next[1] = dice.pick(1000L, 0xffff_fff0L);
        turn = dice.oneIn(6) ? SCRIPT.length : 0;
    }

    Sent next(Dice dice) {
        boolean reply = turn < SCRIPT.length ? turn == 1 : dice.oneIn(2);
        String from = reply ? seenServer : client;
        String to = reply ? seenClient : server;
        Frame frame = tcp
                ? segment(dice, Frame.tcp(from, to), reply ? 1 : 0)
                : Frame.udp(from, to).payload(dice.pick(0, 30));
        turn++;
        frame = frame.ttl(dice.oneIn(60) ? 1 : 64).tos(dice.oneIn(10) ? 40 : 0).vlans(vlans);
        for (Tunnel tunnel : tunnels) {
            frame = wrapped(dice, frame, tunnel, reply);
        }
        frame = frame.macs(
                "02:00:00:00:0%d:1%d".formatted(reply ? 1 : 0, dice.oneIn(12) ? dice.nextInt(7) : 0),
                "02:00:00:00:00:02");
        byte[] bytes = bare ? frame.ipBytes() : frame.bytes();
        boolean damaged = dice.oneIn(40);
        if (damaged) {
            bytes[bytes.length - 1 - dice.nextInt(Math.min(bytes.length, 40))] ^= 1;
        }
        return new Sent(this, reply, bare, damaged, bytes);
    }

    /** Replies go to the endpoints that a request left with. */
    void delivered(Dissection request) {
        if (tunnels.isEmpty()) {
            seenClient = request.source();
            seenServer = request.destination();
        }
    }

    private Frame segment(Dice dice, Frame frame, int side) {
        boolean odd = dice.oneIn(15);
        String flags = odd
                ? dice.pick(ODD_FLAGS)
                : turn < SCRIPT.length ? SCRIPT[turn] : dice.oneIn(8) ? "FA" : dice.pick("A", "PA");
        int bytes = flags.contains("S") ? 0 : dice.pick(0, 0, 1, 101, 1400);
        long error = dice.oneIn(20) ? dice.pick(1, -1, 3000, 1 << 30) : 0;
        Frame segment = frame.flags(flags)
                .seq(next[side] + error & 0xffff_ffffL)
                .ack(next[1 - side] + (dice.oneIn(20) ? dice.pick(-1, 50, 1 << 30) : 0) & 0xffff_ffffL)
                .window(dice.pick(65535, 65535, 2000, 0))
                .payload(bytes);
        if (!odd && error == 0) {
            next[side] += bytes + (flags.contains("S") || flags.contains("F") ? 1 : 0);
        }
        return segment;
    }

    private static Frame wrapped(Dice dice, Frame inner, Tunnel tunnel, boolean reply) {
        String near = tunnel.ipv6 ? "fd01::1" : "10.1.0.1";
        String far = (tunnel.ipv6 ? "2001:db8::" : "192.0.2.") + (dice.oneIn(15) ? 2 + dice.nextInt(6) : 1);
        String from = reply ? far : near;
        String to = reply ? near : far;
        Frame outer = switch (tunnel.kind) {
            case 0 -> inner.inVxlan(from, to, 7);
            case 1 -> inner.inGeneve(from, to, 8);
            case 2 -> inner.inGtpu(from, to, 9);
            case 3 -> inner.inIp(from, to);
            case 4 -> inner.inGre(from, to);
            case 5 -> inner.inGre(from, to, 10);
            case 6 -> inner.inNvgre(from, to, 11);
            default -> inner.inGtpu(from, to, 9).uplinkQfi(5);
        };
        return outer.vlans(tunnel.vlans);
    }

    private static int[] tags(Dice dice) {
        return dice.pick(new int[0], new int[0], new int[0], new int[] {7}, new int[] {7, 8});
    }
}
