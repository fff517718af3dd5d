package io.millrace.cli.run;

import io.millrace.cli.EngineOptions;
import io.millrace.cli.FileName;
import io.millrace.cli.NameValueConverter;
import io.millrace.cli.OverwriteGuard;
import io.millrace.cli.UsageException;
import io.millrace.cli.control.ManagementOptions;
import io.millrace.engine.Prefix;
import io.millrace.ports.Dataplane.Idle;
import io.millrace.ports.internal.plane.Attachment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags of {@code run}, and how their values are read. */
final class RunOptions {
    /** Half of an engine's limit, which the store and the commands share. */
    private static final int MAX_WORKERS = 64;

    @Option(names = "--policy", paramLabel = "P", required = true, description = "The policy file.")
    @SuppressWarnings("NullAway.Init") // picocli sets it
    FileName policy;

    @Option(
            names = "--port",
            paramLabel = "PORT=KIND:NAME",
            required = true,
            converter = PortConverter.class,
            description = "The interface of a port or the uplink: packet:eth0, xdp:eth0, tap:NAME, tun:NAME,"
                    + " vhost-user:PATH, vhost-user-client:PATH or"
                    + " failsafe:xdp:eth0,packet:eth1. One for each; ports with a vlan may share one.")
    List<PortFlag> ports = new ArrayList<>();

    @Option(
            names = "--address",
            paramLabel = "PORT=PREFIX",
            converter = AddressConverter.class,
            description = "Answer ARP and neighbour solicitations for these addresses too. Repeatable.")
    List<AddressFlag> addresses = new ArrayList<>();

    @Option(names = "--workers", paramLabel = "N", description = "Forward on N threads (default: 1).")
    int workers = 1;

    @Option(
            names = "--idle",
            paramLabel = "spin|backoff|sleep",
            converter = IdleConverter.class,
            description = "What a worker does without packets (default: sleep).")
    Idle idle = Idle.SLEEP;

    @Option(
            names = "--state",
            paramLabel = "DIR",
            description = "Load connections from DIR and keep them there, taking over from a process that has it.")
    @Nullable
    FileName state;

    @Mixin
    SyncOptions sync = new SyncOptions();

    @Mixin
    EngineOptions engine = new EngineOptions();

    @Mixin
    ManagementOptions management = new ManagementOptions();

    record AddressFlag(String port, Prefix prefix) {}

    /** Throws {@link UsageException} for flags that are wrong regardless of the policy and the system. */
    void check() {
        if (workers < 1 || workers > MAX_WORKERS) {
            throw new UsageException("--workers must be 1 to %d, not %d".formatted(MAX_WORKERS, workers));
        }
        if (policy.isStandardStream()) {
            throw new UsageException("--policy must be a file, which a reload can read again");
        }
        sync.check();
        management.refuseOverwriting(
                new OverwriteGuard().reads(policy).reads(sync.keyFile).readsState(state));
        Set<String> names = new HashSet<>();
        Map<String, String> specs = new HashMap<>();
        for (PortFlag port : ports) {
            if (!names.add(port.name())) {
                throw new UsageException("--port names \"%s\" twice; give it one interface".formatted(port.name()));
            }
            for (String device : port.interfaces()) {
                if (!specs.computeIfAbsent(device, unused -> port.spec()).equals(port.spec())) {
                    throw new UsageException("--port names %s twice, as %s and %s; to share it, write both alike"
                            .formatted(device, specs.get(device), port.spec()));
                }
            }
        }
    }

    List<Prefix> addressesOf(String port) {
        return addresses.stream()
                .filter(address -> address.port.equals(port))
                .map(AddressFlag::prefix)
                .toList();
    }

    static final class PortConverter extends NameValueConverter<PortFlag> {
        PortConverter() {
            super("PORT=KIND:NAME, such as lan=packet:eth0");
        }

        @Override
        protected PortFlag of(String name, String value) {
            return PortFlag.of(name, value);
        }
    }

    static final class AddressConverter extends NameValueConverter<AddressFlag> {
        AddressConverter() {
            super("PORT=PREFIX, such as wan=203.0.113.1");
        }

        @Override
        protected AddressFlag of(String name, String value) {
            return new AddressFlag(name, Attachment.requireAnswerable(Prefix.of(value)));
        }
    }

    static final class IdleConverter implements ITypeConverter<Idle> {
        @Override
        public Idle convert(String text) {
            return switch (text) {
                case "spin" -> Idle.SPIN;
                case "backoff" -> Idle.BACKOFF;
                case "sleep" -> Idle.SLEEP;
                default -> throw new TypeConversionException("'" + text + "' is not spin, backoff or sleep");
            };
        }
    }
}
