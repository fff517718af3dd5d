package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Timeouts;
import io.millrace.parser.Link;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one file's uplink, timeouts and ports, and checks that the ports do not conflict. */
final class PolicyReader {
    static final List<String> KEYS = List.of("uplink", "timeouts", "sets", "ports", "$schema");
    static final List<String> UPLINK_KEYS = List.of("name", "link", "vlan");
    static final List<String> TIMEOUT_KEYS = List.of("udp", "icmp", "tcp_opening", "tcp_established", "tcp_closing");
    static final List<String> PORT_KEYS =
            List.of("owns", "sources", "network", "max_connections", "link", "vlan", "tcp", "reset_on_end", "layers");

    /**
     * Names are restricted because a port's name is used as a file name, and before the = of {@code --in PORT=FILE}.
     */
    static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}");

    /** What an engine has room for beside its uplink. */
    private static final int MAX_PORTS = 32_766;

    private final Context context;
    private final Map<String, Value> namesInLowerCase = new HashMap<>();
    private final Map<Match, Value> owners = new HashMap<>();
    private final Layers layers;
    private final List<ReplyCheck.Port> parsed = new ArrayList<>();
    private @Nullable Value defaultPort;

    PolicyReader(Context context) {
        this.context = context;
        layers = new Layers(context);
    }

    Policy read(String file, Value root) {
        Settings policy = root.settings(KEYS);
        PortPolicy uplink = uplink(policy.required("uplink"));
        Timeouts timeouts =
                policy.optional("timeouts").map(PolicyReader::timeouts).orElse(Timeouts.DEFAULT);
        List<Value> ports = policy.required("ports").entries();
        if (ports.size() > MAX_PORTS) {
            throw ports.get(MAX_PORTS).error("a policy has at most " + MAX_PORTS + " ports");
        }
        ports.forEach(port -> declare(port.key("a port's name")));
        List<Value> sets = policy.optional("sets")
                .filter(value -> !value.isEmpty())
                .map(Value::entries)
                .orElse(List.of());
        refuseAliasBomb(sets, ports);
        Map<String, Node> setsByReference = new HashMap<>();
        for (Value set : sets) {
            String name = name(set.key("a set's name"));
            context.sets.declare(name, set);
            setsByReference.put(Sets.SIGIL + name, set.node());
        }
        for (Value port : ports) {
            parsed.add(new ReplyCheck.Port(port(port), port));
        }
        return new Policy(
                file,
                uplink,
                timeouts,
                setsByReference,
                parsed.stream()
                        .map(port ->
                                new Policy.ParsedPort(port.policy(), port.text().node()))
                        .toList());
    }

    /**
     * For the policy that was read. It is a separate step, since such a policy may still serve to replay one direction.
     */
    void requireReplies() {
        var paths = new LayerPath.Reader(layers);
        var replies = new ReplyCheck(parsed, context);
        var forwards = new ForwardCheck(parsed, context.sets);
        for (ReplyCheck.Port port : parsed) {
            LayerPath path =
                    paths.read(port.text().settings(PORT_KEYS).list("layers"), () -> port.addressCount(context.sets));
            replies.check(port, path);
            context.check(() -> forwards.warnings(port, path));
        }
    }

    private PortPolicy uplink(Value value) {
        if (!(value.node() instanceof Node.Mapping)) {
            declare(value);
            return PortPolicy.named(value.text());
        }
        Settings settings = value.settings(UPLINK_KEYS);
        Value name = settings.required("name");
        declare(name);
        return onLink(name.text(), settings);
    }

    private static PortPolicy onLink(String name, Settings settings) {
        PortPolicy port = PortPolicy.named(name).link(link(settings));
        return settings.apply(port, "vlan", (p, id) -> p.vlan(id.integer(1, 4094)));
    }

    private static Timeouts timeouts(Value value) {
        Settings settings = value.settings(TIMEOUT_KEYS);
        Timeouts timeouts = Timeouts.DEFAULT;
        timeouts = settings.apply(timeouts, "udp", (t, time) -> t.udp(Units.duration(time)));
        timeouts = settings.apply(timeouts, "icmp", (t, time) -> t.icmp(Units.duration(time)));
        timeouts = settings.apply(timeouts, "tcp_opening", (t, time) -> t.tcpOpening(Units.duration(time)));
        timeouts = settings.apply(timeouts, "tcp_established", (t, time) -> t.tcpEstablished(Units.duration(time)));
        return settings.apply(timeouts, "tcp_closing", (t, time) -> t.tcpClosing(Units.duration(time)));
    }

    private PortPolicy port(Value value) {
        Settings settings = value.settings(PORT_KEYS);
        PortPolicy port = onLink(value.name().strip(), settings);
        port = settings.apply(port, "owns", (p, owns) -> p.owns(claim(value, owns)));
        port = settings.apply(port, "sources", (p, sources) -> context.sets.read(sources, p::sources));
        port = settings.apply(port, "network", (p, network) -> p.network(name(network)));
        port = settings.apply(
                port, "max_connections", (p, most) -> p.maxConnections(most.integer(1, Integer.MAX_VALUE)));
        port = settings.apply(port, "tcp", PolicyReader::withTcpMode);
        port = settings.apply(port, "reset_on_end", (p, reset) -> p.resetOnEnd(reset.bool()));
        if (port.owns().isEmpty()) {
            setDefaultPort(value);
        }
        return port.layers(layers.read(settings.list("layers")));
    }

    /** Comes before any set or layer is read. */
    private static void refuseAliasBomb(List<Value> sets, List<Value> ports) {
        ExpandedSize size = new ExpandedSize();
        sets.forEach(size::add);
        for (Value port : ports) {
            Settings settings = port.settings(PORT_KEYS);
            size.addLayers(settings.list("layers"));
            PORT_KEYS.stream()
                    .filter(key -> !key.equals("layers"))
                    .forEach(key -> settings.optional(key).ifPresent(size::add));
        }
    }

    private void declare(Value value) {
        String name = name(value);
        Value earlier = namesInLowerCase.putIfAbsent(name.toLowerCase(Locale.ROOT), value);
        if (earlier != null) {
            throw value.error(
                    earlier.text().equals(name)
                            ? "the name '" + name + "' is taken on line " + earlier.line()
                                    + "; the uplink has no policy, and each port needs a name of its own"
                            : "'" + name + "' differs only in case from '" + earlier.text() + "' on line "
                                    + earlier.line() + ", so their files could clash");
        }
        context.declarePort(name);
    }

    private Match claim(Value port, Value owns) {
        Match match = Matches.ofOwns(owns, context);
        Value earlier = owners.putIfAbsent(match, port);
        if (earlier != null) {
            String cause = "port '%s' gets nothing from the uplink: '%s' on line %s owns the same, and comes first"
                    .formatted(port.name(), earlier.name(), earlier.line());
            context.check(() -> Stream.of(new Context.Warning(owns.line(), cause)));
        }
        return match;
    }

    private void setDefaultPort(Value port) {
        if (defaultPort != null) {
            throw port.error("port '%s' needs 'owns': only one port may go without, and '%s' on line %s does"
                    .formatted(port.name(), defaultPort.name(), defaultPort.line()));
        }
        defaultPort = port;
    }

    private static PortPolicy withTcpMode(PortPolicy port, Value value) {
        String mode = value.oneOf(List.of("strict", "loose", "one-way"));
        return port.strictTcp(mode.equals("strict")).oneWayTcp(mode.equals("one-way"));
    }

    private static Link link(Settings settings) {
        return settings.optional("link").map(link -> link.oneOf(Link.class)).orElse(Link.ETHERNET);
    }

    private static String name(Value value) {
        if (!NAME.matcher(value.text()).matches()) {
            throw value.expected("1 to 64 ASCII letters, digits, '_', '.' and '-', starting with a letter or digit");
        }
        return value.text();
    }
}
