package io.millrace.cli;

import io.millrace.cli.policy.FlagValues;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.ipfix.Destination;
import io.millrace.ipfix.IpfixExporter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of the IPFIX export, which {@code run} and {@code replay} share. A bad one causes {@link UsageException}. */
public final class IpfixOptions {
    private static final String UDP = "udp://";
    /** A mistyped collector must not quietly become a file of that name. */
    private static final Pattern COLLECTOR = Pattern.compile("(?is)[a-z]+://.*|udp:.*|([0-9.]+|\\[.*]):[0-9]+");

    @Option(
            names = "--ipfix",
            paramLabel = "FILE|udp://ADDRESS:PORT",
            description = "Export flow records and NAT events as IPFIX.")
    @Nullable
    FileName target;

    @Option(
            names = "--ipfix-every",
            paramLabel = "TIME",
            description = "How often open connections are exported (default: 1m).")
    @Nullable
    String every;

    @Option(names = "--ipfix-domain", paramLabel = "N", description = "The observation domain (default: 1).")
    @Nullable
    Long domain;

    @Option(names = "--ipfix-mtu", paramLabel = "BYTES", description = "The MTU to the collector (default: 1280).")
    @Nullable
    Integer mtu;

    @Option(
            names = "--ipfix-rate",
            paramLabel = "N",
            description = "The most datagrams a second to the collector (default: 10000).")
    @Nullable
    Integer rate;

    @Option(
            names = "--ipfix-templates-every",
            paramLabel = "TIME",
            description = "How often the collector gets the templates again (default: 30s).")
    @Nullable
    String templatesEvery;

    /**
     * An exporter that waits for its engine.
     *
     * @param name the destination as the user wrote it, for messages
     * @param isFile false for a collector
     */
    public record Prepared(IpfixExporter.Builder builder, Destination destination, FileName name, boolean isFile) {}

    public IpfixOptions() {}

    /** The file that is written, if there is one. */
    public @Nullable FileName file() {
        return target == null || COLLECTOR.matcher(target.text()).matches() ? null : target;
    }

    /** Has the engine report what the export needs. Null without {@code --ipfix}. It touches no file and no socket. */
    public @Nullable Prepared prepare(Engine.Builder engine) {
        if (file() != null || target == null) {
            refuse(
                    "--ipfix-mtu, --ipfix-rate and --ipfix-templates-every need --ipfix udp://ADDRESS:PORT",
                    mtu,
                    rate,
                    templatesEvery);
        }
        if (target == null) {
            refuse("--ipfix-every and --ipfix-domain need --ipfix", every, domain);
            return null;
        }
        if (target.isStandardStream()) {
            throw new UsageException("--ipfix cannot be standard output, where text would break its messages");
        }
        Destination destination = file() != null ? Destination.file(target.path()) : collector(target.text());
        IpfixExporter.Builder builder = IpfixExporter.builder(engine);
        builder = with(builder, "--ipfix-every", duration("--ipfix-every", every), builder::interval);
        builder = with(builder, "--ipfix-domain", domain, builder::observationDomain);
        return new Prepared(builder, destination, target, file() != null);
    }

    private Destination collector(String url) {
        Destination.Udp udp = addressOf(url);
        udp = with(udp, "--ipfix-mtu", mtu, udp::mtu);
        udp = with(udp, "--ipfix-rate", rate, udp::rate);
        String flag = "--ipfix-templates-every";
        return with(udp, flag, duration(flag, templatesEvery), udp::templateInterval);
    }

    /** It never makes a DNS lookup. */
    private static Destination.Udp addressOf(String url) {
        try {
            Endpoint at = Endpoint.of(url.startsWith(UDP) ? url.substring(UDP.length()) : "");
            return Destination.udp(
                    new InetSocketAddress(InetAddress.getByAddress(at.address().toBytes()), at.port()));
        } catch (IllegalArgumentException | UnknownHostException e) {
            throw new UsageException(
                    "--ipfix must be a file, or like udp://192.0.2.1:4739 or udp://[2001:db8::1]:4739, not " + url);
        }
    }

    private static @Nullable Duration duration(String flag, @Nullable String text) {
        return text == null ? null : FlagValues.duration(flag, text);
    }

    /** Applies a flag if it was given. The library knows the range. */
    private static <T, V> T with(T unchanged, String flag, @Nullable V value, Function<V, T> setter) {
        try {
            return value == null ? unchanged : setter.apply(value);
        } catch (IllegalArgumentException e) {
            throw new UsageException(flag + ": " + e.getMessage());
        }
    }

    private static void refuse(String message, @Nullable Object... flags) {
        if (Stream.of(flags).anyMatch(Objects::nonNull)) {
            throw new UsageException(message);
        }
    }
}
