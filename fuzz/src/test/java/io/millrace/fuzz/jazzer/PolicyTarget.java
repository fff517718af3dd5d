package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Text, as each kind of value and as a policy file. A value is refused in one line, or reads back from its own text. A
 * file is refused in one line that says where, or an engine takes it.
 */
final class PolicyTarget implements Target {
    private static final Pattern PLACE = Pattern.compile("input:[1-9]\\d*: \\S.*");
    private static final List<String> VALUES = List.of(
            "192.0.2.0/24",
            "2001:db8::/32",
            "::ffff:192.0.2.1",
            "[2001:db8::1]:80",
            "02:00:5e:00:53:01",
            "80-89",
            "tcp");
    private static final String JSON = """
            {"uplink": {"name": "wan", "link": "ip"}, "ports": {"lan": {"layers": [{"snat": {"pool": ["192.0.2.0/30"]}}]}}}
            """;

    private final Path file;

    PolicyTarget(Path folder) {
        file = folder.resolve("policy");
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        List<String> texts = new ArrayList<>(VALUES);
        texts.addAll(Samples.documentedPolicies());
        texts.add(Files.readString(Samples.EVERY_LAYER));
        texts.add(Files.readString(Samples.ROOT.resolve("samples/office.yaml")));
        texts.add(JSON);
        List<byte[]> seeds = new ArrayList<>(List.of(JSON.getBytes(StandardCharsets.UTF_16)));
        texts.forEach(text -> seeds.add(text.getBytes(StandardCharsets.UTF_8)));
        return seeds;
    }

    @Override
    public boolean check(byte[] input) throws IOException {
        boolean isValue = checkValues(new String(input, StandardCharsets.UTF_8));
        return checkFile(input) || isValue;
    }

    private static boolean checkValues(String text) {
        List<Boolean> taken = List.of(
                readsBack(text, Prefix::of, Prefix::toString),
                readsBack(text, Endpoint::of, Endpoint::toString),
                readsBack(text, Addresses::parseMac, Addresses::formatMac),
                readsBack(text, Match.any()::dstPort, PolicyTarget::onlyValue),
                readsBack(text, Match.any()::proto, PolicyTarget::onlyValue));
        return taken.contains(true);
    }

    private static <T> boolean readsBack(String text, Function<String, T> reader, Function<T, String> writer) {
        T value;
        try {
            value = reader.apply(text);
        } catch (IllegalArgumentException e) {
            Checks.same(IllegalArgumentException.class, e.getClass(), "a refusal of our own");
            Checks.oneLine(e.getMessage());
            return false;
        }
        Checks.same(value, reader.apply(writer.apply(value)), "what is read back");
        return true;
    }

    /** Of {@code {proto: tcp}}, the {@code tcp}. */
    private static String onlyValue(Match match) {
        return match.toString().replaceAll("^.*: |}$", "");
    }

    private boolean checkFile(byte[] input) throws IOException {
        Files.deleteIfExists(file);
        Files.write(file, input);
        Policy policy;
        try {
            policy = PolicyFile.check(file, "input", PolicyTarget::requirePlace);
        } catch (PolicyException e) {
            requirePlace(e.getMessage());
            return false;
        }
        try (Engine engine = Samples.engine(policy).build()) {
            Checks.same(policy.ports().size() + 1, engine.ports().size(), "the number of ports");
        }
        return true;
    }

    private static void requirePlace(String message) {
        Checks.oneLine(message);
        Checks.holds(PLACE.matcher(message).matches(), "this names a file and a line: " + message);
    }
}
