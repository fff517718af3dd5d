package io.millrace.testkit.live;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Decides whether this machine can run a {@link Live} test. */
final class Prerequisites implements ExecutionCondition {
    private static final String REQUIRE = "MILLRACE_REQUIRE_LIVE";

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
        Optional<String> lack = context.getElement()
                .map(element -> element.getAnnotation(Live.class))
                .flatMap(live -> missingTools(live.tools())
                        .or(() -> missingFile(live.files()))
                        .or(Prerequisites::missingPrivilege));
        if (lack.isEmpty()) {
            return ConditionEvaluationResult.enabled("nothing is lacking");
        }
        String why = context.getRequiredTestClass().getSimpleName() + " needs " + lack.get();
        if ("1".equals(System.getenv(REQUIRE))) {
            throw new IllegalStateException(why + ", and " + REQUIRE + "=1 forbids skipping it");
        }
        System.err.println("Skipping live tests: " + why);
        return ConditionEvaluationResult.disabled(why);
    }

    private static Optional<String> missingTools(String... tools) {
        List<String> missing = Stream.concat(Stream.of("ip", "kill"), Stream.of(tools))
                .filter(tool -> !isOnPath(tool))
                .toList();
        return missing.isEmpty() ? Optional.empty() : Optional.of(String.join(", ", missing) + " on the PATH");
    }

    private static Optional<String> missingFile(String... files) {
        return Stream.of(files)
                .map(file -> Path.of(file).toAbsolutePath().normalize())
                .filter(Files::notExists)
                .map(file -> file + ", which .ci/run fetches")
                .findFirst();
    }

    private static boolean isOnPath(String tool) {
        return Stream.of(System.getenv().getOrDefault("PATH", "").split(":"))
                .anyMatch(directory -> Files.isExecutable(Path.of(directory, tool)));
    }

    /** Root in a container often may not make a namespace, so only trying will tell. */
    private static Optional<String> missingPrivilege() {
        try (var lab = new Lab()) {
            lab.namespace("probe");
            return Optional.empty();
        } catch (AssertionError refused) {
            return Optional.of("root, to make network namespaces");
        }
    }
}
