package io.millrace.fuzz.jazzer;

import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Traffic that the ports of every-layer.yaml forward. */
final class Conversations {
    static final List<String> PORTS = List.of("wan", "office", "vxlan", "geneve", "nat64", "nat46", "shaped", "bare");

    private static final String HOST = "10.0.0.5:5000";
    private static final String HOST6 = "[fd00::5]:5000";
    private static final String SERVER = "198.51.100.7:80";
    private static final String SERVER6 = "[2001:db8:7::7]:80";
    private static final String EMBEDDED = "[2001:db8:64::c633:6407]:80";

    /** A client and a server as the port sees them, and as the uplink does. */
    private record Path(
            String port,
            String client,
            String server,
            String outerClient,
            String outerServer,
            UnaryOperator<Frame> wrap) {

        Arrival out(Frame frame) {
            return new Arrival(PORTS.indexOf(port), 0, port.equals("bare") ? frame.ipBytes() : frame.bytes());
        }

        Arrival in(Frame frame) {
            return new Arrival(0, 0, wrap.apply(frame).bytes());
        }

        boolean isOuterIpv6() {
            return outerClient.startsWith("[");
        }
    }

    private static final List<Path> PATHS = List.of(
            new Path("office", HOST, SERVER, "203.0.113.1:5000", SERVER, frame -> frame),
            new Path("office", HOST6, SERVER6, "[2001:db8:1::1]:5000", SERVER6, frame -> frame),
            new Path("vxlan", HOST, SERVER, "203.0.113.3:5000", SERVER, f -> f.inVxlan("192.0.2.2", "192.0.2.1", 100)),
            new Path("geneve", HOST, SERVER, HOST, SERVER, f -> f.inGeneve("2001:db8::2", "2001:db8::1", 200)),
            new Path("nat64", HOST6, EMBEDDED, "203.0.113.64:5000", SERVER, frame -> frame),
            new Path("nat46", HOST, SERVER, "[2001:db8:46::5]:5000", EMBEDDED, frame -> frame),
            new Path("shaped", HOST, SERVER, HOST, SERVER, frame -> frame.vlans(100)),
            new Path("bare", "10.6.0.5:5000", SERVER, "10.6.0.5:5000", SERVER, frame -> frame));

    private Conversations() {}

    static List<List<Arrival>> all() {
        List<List<Arrival>> all = new ArrayList<>();
        for (Path path : PATHS) {
            all.addAll(List.of(tcp(path), udp(path), fragments(path)));
        }
        Frame visit = Frame.tcp("198.51.100.7:4000", "203.0.113.2:80").flags("S");
        all.add(List.of(new Arrival(0, Arrival.EXPLAINED, visit.bytes()), new Arrival(0, 0, visit.bytes())));
        return all;
    }

    private static List<Arrival> tcp(Path path) {
        Frame call = Frame.tcp(path.client, path.server).seq(101).ack(501);
        Frame answer = Frame.tcp(path.outerServer, path.outerClient).seq(501).ack(101);
        return List.of(
                path.out(call.flags("S").seq(100).windowScale(2)),
                path.in(answer.flags("SA").seq(500).tcpOptions(new byte[] {2, 4, 5, 100})),
                path.out(call.flags("A")),
                path.out(call.flags("FA")),
                path.in(answer.flags("FA").ack(102)));
    }

    private static List<Arrival> udp(Path path) {
        Frame call = Frame.udp(path.client, path.server).payload(8);
        byte[] quote = Frame.udp(path.outerClient, path.outerServer).payload(8).ipBytes();
        return List.of(
                path.out(call),
                path.out(call),
                path.in(Frame.udp(path.outerServer, path.outerClient)),
                path.in(Frame.icmpError(path.outerServer, path.outerClient, path.isOuterIpv6() ? 1 : 3, 3, 0, quote)),
                path.out(Frame.ping(path.client, path.server)));
    }

    private static List<Arrival> fragments(Path path) {
        List<Arrival> arrivals = new ArrayList<>();
        for (byte[] piece : Frame.udp(path.client, path.server).payload(80).fragments(96)) {
            arrivals.add(0, new Arrival(PORTS.indexOf(path.port), 0, piece));
        }
        arrivals.add(path.out(Frame.udp(path.client, path.server).payload(path.port.equals("vxlan") ? 700 : 0)));
        return arrivals;
    }
}
