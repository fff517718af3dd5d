package io.millrace.cli;

import io.millrace.cli.replay.Inputs;
import io.millrace.cli.replay.Policies;
import io.millrace.engine.Engine;
import io.millrace.engine.Prefix;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** The flags of {@code replay}, and how their values are read. */
final class ReplayOptions {
    @Parameters(
            arity = "0..1",
            paramLabel = "FILE",
            description = "pcap or pcapng, gzipped or not; - is standard input.")
    @Nullable
    FileName file;

    @Option(names = "--policy", paramLabel = "P", description = "The policy file.")
    @Nullable
    FileName policy;

    @Option(
            names = "--in",
            paramLabel = "PORT=FILE",
            converter = SourceConverter.class,
            description = "What arrives on a port or the uplink. Repeatable.")
    List<Inputs.Source> sources = new ArrayList<>();

    @Option(
            names = "--inside",
            paramLabel = "[PORT=]PREFIX",
            converter = InsideConverter.class,
            description =
                    "FILE's packets from these addresses arrive on the port, and the rest on the uplink. Repeatable.")
    List<Inside> inside = new ArrayList<>();

    @Option(names = "--out", paramLabel = "DIR", description = "Write what leaves each port to DIR/PORT.pcap.")
    @Nullable
    FileName out;

    @Option(
            names = "--reload",
            paramLabel = "TIME=P",
            converter = ReloadConverter.class,
            description = "Change to policy P at TIME, in seconds since the epoch. Repeatable.")
    List<Policies.Request> reloads = new ArrayList<>();

    @Option(names = "--json", description = "Print the summary as one JSON object.")
    boolean json;

    @Option(
            names = "--connections",
            paramLabel = "FILE",
            description = "Write one JSON line a connection; - is standard output.")
    @Nullable
    FileName connections;

    @Option(
            names = "--blocks",
            paramLabel = "FILE",
            description = "Write a JSON line as each block of NAT ports is taken or freed.")
    @Nullable
    FileName blocks;

    @Mixin
    IpfixOptions ipfix = new IpfixOptions();

    @Mixin
    EngineOptions engineOptions = new EngineOptions();

    @Option(names = "--seed", paramLabel = "N", description = "Fix every random choice.")
    @Nullable
    Long seed;

    @Option(names = "--state", paramLabel = "DIR", description = "Load connections from DIR, and keep them there.")
    @Nullable
    FileName state;

    @Mixin
    TraceOptions trace = new TraceOptions();

    /** {@code port} is null where the policy's only port is meant. */
    record Inside(@Nullable String port, Prefix prefix) {}

    /** What is wrong with the flags taken together, or null. */
    @Nullable
    String conflict() {
        if (blocks != null && blocks.isStandardStream() && connections != null && connections.isStandardStream()) {
            return "only one of --blocks and --connections can be standard output";
        }
        if (policy == null) {
            if (!sources.isEmpty() || !inside.isEmpty() || !reloads.isEmpty() || out != null) {
                return "--in, --inside, --out and --reload need --policy";
            }
            return file == null ? "name a capture: FILE, or - for standard input" : null;
        }
        if (sources.isEmpty() ? file == null || inside.isEmpty() : file != null || !inside.isEmpty()) {
            return "--policy needs either --in PORT=FILE for each input, or --inside PREFIX and one FILE";
        }
        if (sources.stream().filter(source -> source.file().isStandardStream()).count() > 1) {
            return "only one input can be standard input";
        }
        return null;
    }

    Engine.Builder engine() {
        Engine.Builder builder = engineOptions.builder();
        return seed == null ? builder : builder.seed(seed);
    }

    static final class SourceConverter extends NameValueConverter<Inputs.Source> {
        SourceConverter() {
            super("PORT=FILE");
        }

        @Override
        protected Inputs.Source of(String port, String file) {
            return new Inputs.Source(port, new FileName(file));
        }
    }

    static final class InsideConverter implements ITypeConverter<Inside> {
        @Override
        public Inside convert(String text) {
            int at = text.lastIndexOf('=');
            try {
                return new Inside(at < 0 ? null : text.substring(0, at), Prefix.of(text.substring(at + 1)));
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(String.valueOf(e.getMessage()));
            }
        }
    }

    static final class ReloadConverter extends NameValueConverter<Policies.Request> {
        private static final Pattern SECONDS = Pattern.compile("\\d{1,10}(\\.\\d{1,9})?");
        private static final long END_OF_PCAP_TIME = 1L << 32;

        ReloadConverter() {
            super("TIME=P");
        }

        @Override
        protected Policies.Request of(String time, String file) {
            if (!SECONDS.matcher(time).matches() || new BigDecimal(time).longValue() >= END_OF_PCAP_TIME) {
                throw new IllegalArgumentException(
                        "'" + time + "' is not seconds since the epoch, such as 1700000000 or 1700000000.25");
            }
            return new Policies.Request(new BigDecimal(time).movePointRight(9).longValueExact(), new FileName(file));
        }
    }
}
