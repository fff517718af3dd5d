package io.millrace.cli.run;

import io.millrace.cli.CommandException;
import io.millrace.cli.policy.Policy;
import io.millrace.engine.Address;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Prefix;
import io.millrace.parser.Link;
import io.millrace.ports.internal.plane.LinkRequirements;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks a policy against the flags and the host. It touches no interface. */
final class PolicyValidator {
    private final RunOptions options;
    private final Policy policy;
    /** The uplink and the ports. */
    private final Map<String, Link> wanted = new LinkedHashMap<>();

    PolicyValidator(RunOptions options, Policy policy) {
        this.options = options;
        this.policy = policy;
        wanted.put(policy.uplink(), policy.uplinkLink());
        policy.ports().forEach(port -> wanted.put(port.name(), port.link()));
    }

    /**
     * Checked only at start-up, where a flag that names an unknown port is a mistake. A reload may leave a port out.
     */
    void requireEveryFlagUsed() throws CommandException {
        List<String> names = Stream.concat(
                        options.ports.stream().map(PortFlag::name),
                        options.addresses.stream().map(RunOptions.AddressFlag::port))
                .toList();
        for (String name : names) {
            if (!wanted.containsKey(name)) {
                throw refusal("there is no port \"%s\"; it has %s".formatted(name, String.join(", ", wanted.keySet())));
            }
        }
    }

    void requireUplinkOf(Policy running) throws CommandException {
        try {
            policy.requireUplinkOf(running);
        } catch (IllegalArgumentException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
    }

    void requireWorkable() throws CommandException {
        if (policy.ports().isEmpty()) {
            throw refusal("there is nothing to join to the uplink; add a port");
        }
        Map<String, Link> unmet = new LinkedHashMap<>(wanted);
        try {
            for (PortFlag port : options.ports) {
                Link link = unmet.remove(port.name());
                if (link != null) {
                    LinkRequirements.requireLink(port.name(), link, port.link());
                }
            }
            policy.ports()
                    .forEach(port -> LinkRequirements.requireWorkable(
                            port, policy.uplinkLink(), options.addressesOf(port.name())));
        } catch (IllegalArgumentException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
        if (!unmet.isEmpty()) {
            throw refusal("\"%s\" has no interface; start with --port %1$s=KIND:NAME"
                    .formatted(unmet.keySet().iterator().next()));
        }
        Map<String, String> specs = options.ports.stream().collect(Collectors.toMap(PortFlag::name, PortFlag::spec));
        try {
            LinkRequirements.requireWorkableTogether(
                    policy.ports(), policy.uplinkPort(), name -> Objects.requireNonNull(specs.get(name)));
        } catch (IllegalArgumentException e) {
            throw refusal(String.valueOf(e.getMessage()));
        }
    }

    /**
     * Warns of a policy address that the host also has. The host's stack would answer ARP for it too, and reset the
     * connections that then reach it.
     */
    void warnOfSharedAddresses(Consumer<String> warnings) {
        List<Prefix> ours = new ArrayList<>();
        for (PortPolicy port : policy.ports()) {
            ours.addAll(LinkRequirements.addressesOf(port));
        }
        options.addresses.forEach(address -> ours.add(address.prefix()));
        for (NetworkInterface device : hostInterfaces()) {
            device.inetAddresses()
                    .map(PolicyValidator::withoutZone)
                    .filter(address -> ours.stream().anyMatch(prefix -> prefix.contains(address)))
                    .forEach(address -> warnings.accept(
                            "%s is also this host's address on %s, and both will answer for it; use another"
                                    .formatted(address, device.getName())));
        }
    }

    private static List<NetworkInterface> hostInterfaces() {
        try {
            return NetworkInterface.networkInterfaces().toList();
        } catch (SocketException noneHasAnAddress) {
            return List.of();
        }
    }

    private static Address withoutZone(InetAddress address) {
        return Address.of(address.getHostAddress().replaceFirst("%.*", ""));
    }

    private CommandException refusal(String cause) {
        return new CommandException(options.policy.text() + ": " + cause);
    }
}
