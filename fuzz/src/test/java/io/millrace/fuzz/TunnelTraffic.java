package io.millrace.fuzz;

import io.millrace.testkit.Frame;
import java.util.List;
import java.util.Random;

/** Random packets from few enough flows that most are not their flow's first. */
final class TunnelTraffic {
    private TunnelTraffic() {}

    /** TCP, UDP, SCTP or echo, with any class, at least three hops left, and sometimes a tag. */
    static Frame between(Random random, String from, String to, int maxPayload) {
        String source = endpoint(from, 5000 + random.nextInt(2));
        String destination = endpoint(to, 5000 + random.nextInt(2));
        Frame frame = switch (random.nextInt(7)) {
            case 0, 1 -> Frame.udp(source, destination);
            case 2 -> Frame.tcp(source, destination).seq(random.nextInt(1000));
            case 3 -> Frame.tcp(source, destination).flags("S").tcpOptions(new byte[] {2, 4, 5, (byte) 0xb4});
            case 4 -> Frame.sctp(source, destination);
            case 5 -> Frame.ping(source, destination);
            default -> Frame.pong(source, destination);
        };
        byte[] payload = new byte[random.nextInt(random.nextBoolean() ? 20 : maxPayload + 1)];
        random.nextBytes(payload);
        return frame.payload(payload)
                .tos(random.nextInt(256))
                .ttl(3 + random.nextInt(253))
                .id(random.nextInt(1 << 16))
                .vlans(random.nextInt(8) == 0 ? new int[] {7} : new int[0]);
    }

    /** Also what a network makes of it: last hops, fragments, errors about it, and damage. */
    static List<byte[]> rough(Random random, String from, String to) {
        Frame frame = between(random, from, to, 1600);
        return switch (random.nextInt(12)) {
            case 0 -> List.of(frame.ttl(1).bytes());
            case 1 -> frame.payload(1500).fragments(1280);
            case 2 -> {
                byte[] quote = between(random, to, from, 100).ipBytes();
                yield List.of(Frame.icmpError(from, to, 3, random.nextInt(2), 0, quote)
                        .bytes());
            }
            case 3 -> {
                byte[] damaged = frame.bytes();
                damaged[random.nextInt(Math.min(80, damaged.length))] ^= (byte) (1 << random.nextInt(8));
                yield List.of(damaged);
            }
            case 4, 5, 6 -> List.of(frame.df().padTo(60).bytes());
            default -> List.of(frame.bytes());
        };
    }

    private static String endpoint(String address, int port) {
        return (address.contains(":") ? "[" + address + "]" : address) + ":" + port;
    }
}
