package io.millrace.fuzz.campaign;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** The command line of {@code fuzz/run}. */
@Command(
        name = "fuzz/run",
        sortOptions = false,
        description = "Runs the properties in rounds, each with the next seed, and stops at the first failure. "
                + "With neither --time nor --packets it runs one round.")
public final class Fuzz implements Callable<Integer> {
    /** Not 1, which is also the status of a JVM that could not start. */
    private static final int FAILED = 3;

    @Option(names = "--time", paramLabel = "TIME", description = "Run at least this long: 90s, 10m or 2h.")
    private Duration time = Duration.ZERO;

    @Option(names = "--packets", paramLabel = "MILLIONS", description = "Generate at least this many million packets.")
    private int millions;

    @Option(names = "--seed", paramLabel = "N", description = "The first round's seed. By default a random one.")
    private long seed = new SecureRandom().nextInt(1_000_000_000);

    @Option(names = "--only", paramLabel = "TEXT", split = ",", description = "Only properties with this in the name.")
    private List<String> only;

    @SuppressWarnings("UnusedVariable")
    @Option(names = "--help", usageHelp = true, description = "Show this.")
    private boolean help;

    @Spec
    private CommandSpec spec;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Fuzz())
                .registerConverter(Duration.class, Fuzz::parseTime)
                .execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        var campaign = new Campaign(System.out, Path.of(System.getProperty("fuzz.lastWords")));
        List<Method> properties = campaign.find(only == null ? List.of("") : only);
        if (properties.isEmpty()) {
            throw new ParameterException(spec.commandLine(), "no property has " + only + " in its name");
        }
        return campaign.run(properties, seed, time, millions * 1_000_000L) ? 0 : FAILED;
    }

    private static Duration parseTime(String text) {
        if (!text.matches("\\d{1,6}[smh]")) {
            throw new TypeConversionException("'" + text + "' is not a time such as 90s, 10m or 2h");
        }
        int unit = text.length() - 1;
        return Duration.ofSeconds(Long.parseLong(text.substring(0, unit))
                * Map.of('s', 1, 'm', 60, 'h', 3600).get(text.charAt(unit)));
    }
}
