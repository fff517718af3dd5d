package io.millrace.fuzz.campaign;

import static org.junit.platform.engine.discovery.ClassNameFilter.includeClassNamePatterns;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.io.IOException;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs rounds with one seed after another, until a property fails or enough has been done. */
final class Campaign {
    private static final long PROGRESS_NANOS = Duration.ofMinutes(1).toNanos();

    /** Held, since a logger forgets its level once it is collected. */
    private static final Logger JQWIK_LOG = Logger.getLogger("net.jqwik");

    private final Launcher launcher = LauncherFactory.create();
    private final PrintStream out;
    private final Path lastWords;

    /** {@code lastWords} always has the command that replays what is running, for when the JVM crashes or hangs. */
    Campaign(PrintStream out, Path lastWords) {
        this.out = out;
        this.lastWords = lastWords;
        JQWIK_LOG.setLevel(Level.WARNING);
    }

    /** The properties whose names contain any of these. */
    List<Method> find(List<String> only) {
        TestPlan plan = launcher.discover(request()
                .selectors(selectPackage("io.millrace.fuzz"))
                .filters(includeClassNamePatterns(".*PropertiesTest"))
                .build());
        return plan.getRoots().stream()
                .flatMap(root -> plan.getDescendants(root).stream())
                .flatMap(test -> test.getSource().stream())
                .filter(MethodSource.class::isInstance)
                .map(source -> ((MethodSource) source).getJavaMethod())
                .filter(property -> only.stream().anyMatch(Round.nameOf(property)::contains))
                .sorted(Comparator.comparing(Round::nameOf))
                .toList();
    }

    /** True if nothing failed. It runs whole rounds, at least one, until it has both the time and the packets. */
    boolean run(List<Method> properties, long firstSeed, Duration time, long packets) throws IOException {
        long start = System.nanoTime();
        long reported = start;
        long buildsSeed = Round.seed;
        out.printf("%d properties, from seed %d%n", properties.size(), firstSeed);
        try {
            for (Round.seed = firstSeed; ; Round.seed++) {
                for (Method property : properties) {
                    if (!holds(property)) {
                        return false;
                    }
                }
                long now = System.nanoTime();
                String progress = "%,d packets in %,d s, seeds %d to %d"
                        .formatted(Totals.packets(), (now - start) / 1_000_000_000, firstSeed, Round.seed);
                if (now - start >= time.toNanos() && (Totals.packets() >= packets || Totals.packets() == 0)) {
                    Totals.print(out);
                    out.println("no fault: " + progress);
                    return true;
                }
                if (now - reported >= PROGRESS_NANOS) {
                    reported = now;
                    out.println(progress);
                }
            }
        } finally {
            Round.seed = buildsSeed;
        }
    }

    private boolean holds(Method property) throws IOException {
        Files.writeString(lastWords, Round.replayCommand(property) + "\n");
        var listener = new SummaryGeneratingListener();
        launcher.execute(
                request()
                        .selectors(selectMethod(property.getDeclaringClass(), property))
                        .build(),
                listener);
        TestExecutionSummary summary = listener.getSummary();
        summary.getFailures().forEach(failure -> print(failure.getException()));
        return summary.getTestsSucceededCount() == 1 && summary.getTotalFailureCount() == 0;
    }

    private void print(Throwable failure) {
        out.print(failure.getMessage());
        for (Throwable cause = failure.getCause(); cause != null; cause = cause.getCause()) {
            out.println(cause);
            for (StackTraceElement frame : cause.getStackTrace()) {
                if (frame.getClassName().startsWith("io.millrace")
                        && !frame.getClassName().contains(".campaign.")) {
                    out.println("    at " + frame);
                }
            }
        }
    }

    private static LauncherDiscoveryRequestBuilder request() {
        return LauncherDiscoveryRequestBuilder.request()
                .filters(EngineFilter.includeEngines("jqwik"))
                .configurationParameter("jqwik.reporting.usejunitplatform", "true"); // which nobody listens to
    }
}
