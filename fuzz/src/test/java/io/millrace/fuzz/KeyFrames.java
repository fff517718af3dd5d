package io.millrace.fuzz;

import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.Random;

/** Random sound frames, each with the frame that answers it, and ways to damage them. */
final class KeyFrames {
    private static final String MAC = "02:00:00:00:00:01";
    private static final String OTHER_MAC = "02:00:00:00:00:02";
    private static final int[] TELLING_BYTES = {0, 1, 4, 6, 8, 17, 20, 41, 44, 47, 0x20, 0x45, 0x46, 0x50, 0x81, 0xff};
    private static final int[] PORTS = {0, 1, 80, 2152, 4789, 4790, 4791, 6081, 65_535};

    private KeyFrames() {}

    record Exchange(Frame request, Frame reply) {}

    static Exchange exchange(Random random) {
        boolean ipv6 = random.nextInt(3) == 0;
        String a = host(random, ipv6) + ":" + random.nextInt(3);
        String b = host(random, ipv6) + ":" + random.nextInt(3);
        Exchange exchange = switch (random.nextInt(5)) {
            case 0 -> new Exchange(Frame.ping(a, b), Frame.pong(b, a));
            case 1 -> new Exchange(Frame.sctp(a, b), Frame.sctp(b, a));
            case 2 -> new Exchange(Frame.udp(a, b), Frame.udp(b, a));
            case 3 -> new Exchange(Frame.ip(a, b, 50), Frame.ip(b, a, 50));
            default -> new Exchange(Frame.tcp(a, b), Frame.tcp(b, a));
        };
        for (int tunnels = random.nextInt(3); ; tunnels--) {
            int[] tags = random.ints(random.nextBoolean() ? 0 : random.nextInt(5), 0, 4096)
                    .toArray();
            exchange = new Exchange(
                    exchange.request.vlans(tags), exchange.reply.vlans(tags).macs(OTHER_MAC, MAC));
            if (tunnels == 0) {
                return exchange;
            }
            exchange = wrapped(exchange, random);
        }
    }

    /** Untagged IPv4 TCP or UDP, at times to a port that the parser looks behind. */
    static byte[] plain(Random random) {
        String from = host(random, false) + ":" + random.nextInt(65_536);
        String to = host(random, false) + ":" + PORTS[random.nextInt(PORTS.length)];
        Frame frame = random.nextBoolean()
                ? Frame.udp(from, to)
                : Frame.tcp(from, to).tcpOptions(new byte[random.nextInt(12)]);
        return frame.payload(random.nextInt(40)).padTo(random.nextInt(70)).bytes();
    }

    static byte[] damaged(byte[] frame, Random random) {
        byte[] bytes = frame.clone();
        for (int changes = random.nextInt(4); changes > 0; changes--) {
            int value = random.nextBoolean() ? random.nextInt() : TELLING_BYTES[random.nextInt(TELLING_BYTES.length)];
            bytes[random.nextInt(bytes.length)] = (byte) value;
        }
        return random.nextInt(4) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes;
    }

    private static Exchange wrapped(Exchange inner, Random random) {
        boolean ipv6 = random.nextBoolean();
        String a = host(random, ipv6);
        String b = host(random, ipv6);
        int kind = random.nextInt(8);
        int id = random.nextBoolean() ? 0 : random.nextInt();
        return new Exchange(
                wrap(inner.request, kind, a, b, id).entropy(random.nextInt(256)),
                wrap(inner.reply, kind, b, a, id).entropy(random.nextInt(256)));
    }

    private static Frame wrap(Frame inner, int kind, String from, String to, int id) {
        return switch (kind) {
            case 0 -> inner.inVxlan(from, to, id >>> 8);
            case 1 -> inner.inGeneve(from, to, id >>> 8);
            case 2 -> inner.inNvgre(from, to, id >>> 8);
            case 3 -> inner.inVxlanGpe(from, to, id >>> 8);
            case 4 -> inner.inGre(from, to);
            case 5 -> inner.inGre(from, to, id);
            case 6 -> inner.inGtpu(from, to, id);
            default -> inner.inIp(from, to);
        };
    }

    /** From a few, so that the two ends are often equal in part or in whole. */
    private static String host(Random random, boolean ipv6) {
        int half = random.nextInt(2);
        int last = 1 + random.nextInt(2);
        return ipv6
                ? "[%s::%d]".formatted(half == 0 ? "2001:db8" : "fd00", last)
                : (half == 0 ? "10.0.0." : "192.0.2.") + last;
    }
}
