package io.millrace.cli.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.UsageException;
import io.millrace.engine.Match;
import java.time.Duration;

/** Reads a flag's value in the syntax of a policy file. A bad value causes {@link UsageException}. */
public final class FlagValues {
    private FlagValues() {}

    public static Duration duration(String flag, String text) {
        try {
            return Units.duration(new Value(flag, 1, new Node.Scalar(1, text, false)));
        } catch (PolicyLineException error) {
            throw new UsageException(String.valueOf(error.getMessage()));
        }
    }

    /** A rule's match, with or without its braces. */
    public static Match match(String flag, String text) {
        String mapping = text.strip().startsWith("{") ? text : "{" + text + "}";
        try {
            return Matches.ofFlag(new Value("the match", 1, YamlTree.of(Source.text(mapping.getBytes(UTF_8)))));
        } catch (PolicyLineException error) {
            throw new UsageException(flag + ": " + error.getMessage());
        }
    }
}
