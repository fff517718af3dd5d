package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.Policy;
import io.millrace.engine.Engine;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** What the targets make their seeds from. */
final class Samples {
    /** The checkout. Maven runs tests in the module's folder. */
    static final Path ROOT = Path.of(System.getProperty("millrace.root", ".."));

    static final Path RESOURCES = ROOT.resolve("fuzz/src/test/resources/jazzer");
    static final Path EVERY_LAYER = RESOURCES.resolve("every-layer.yaml");

    private static final Pattern YAML_BLOCK = Pattern.compile("```yaml\n(uplink.*?)```", Pattern.DOTALL);

    private Samples() {}

    /** A small engine, with room for a worker and a migration. */
    static Engine.Builder engine(Policy policy) {
        Engine.Builder builder = Engine.builder()
                .uplink(policy.uplink(), policy.uplinkLink())
                .timeouts(policy.timeouts())
                .seed(1)
                .maxWorkers(2)
                .maxConnections(256)
                .exceptionQueueBytes(1 << 17);
        policy.ports().forEach(builder::port);
        return builder;
    }

    /** The policies that the manual shows. */
    static List<String> documentedPolicies() throws IOException {
        List<String> policies = new ArrayList<>();
        for (String page : List.of("policy.md", "virtual-networks.md", "qos.md")) {
            YAML_BLOCK
                    .matcher(Files.readString(ROOT.resolve("docs").resolve(page)))
                    .results()
                    .forEach(block -> policies.add(block.group(1)));
        }
        return policies;
    }

    /** One frame with each kind of header, from a host of the office. */
    static List<Frame> frames() {
        Frame udp = Frame.udp("10.0.0.5:5000", "198.51.100.7:53").payload(12);
        Frame tcp = Frame.tcp("10.0.0.5:5000", "198.51.100.7:80").flags("S").tcpOptions(new byte[] {2, 4, 5, 100});
        Frame six = Frame.udp("[fd00::5]:5000", "[2001:db8:7::7]:53").payload(12);
        return List.of(
                udp,
                tcp,
                six,
                udp.vlans(7, 8).ipOptions(new byte[] {(byte) 131, 7, 4, 10, 0, 0, 9, 0}),
                six.extension(60, new byte[6]),
                Frame.arp(),
                Frame.sctp("10.0.0.5:5000", "198.51.100.7:2905"),
                Frame.ping("10.0.0.5:9", "198.51.100.7"),
                Frame.roce("10.0.0.5:5000", "198.51.100.7", 17),
                Frame.icmpError("198.51.100.7", "10.0.0.5", 3, 4, 1400, udp.ipBytes()),
                Frame.icmpError("2001:db8:7::7", "fd00::5", 2, 0, 1400, six.ipBytes()),
                tcp.inVxlan("10.0.0.5", "198.51.100.7", 1),
                six.inGeneve("fd00::5", "2001:db8:7::7", 2),
                udp.inNvgre("10.0.0.5", "198.51.100.7", 3),
                udp.inVxlanGpe("10.0.0.5", "198.51.100.7", 4),
                tcp.inGtpu("10.0.0.5", "198.51.100.7", 5),
                six.inIp("10.0.0.5", "198.51.100.7").inGre("fd00::5", "2001:db8:7::7", 6));
    }
}
