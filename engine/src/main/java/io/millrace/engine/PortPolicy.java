package io.millrace.engine;

import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.Link;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A port's name, settings and layers. Immutable: each setter returns a changed copy. */
public final class PortPolicy {
    private final String name;
    private List<Layer> layers = List.of();
    private @Nullable Match owns;
    private @Nullable Match sources;
    private @Nullable String network;
    private int maxConnections = Integer.MAX_VALUE;
    private Link link = Link.ETHERNET;
    private OptionalInt vlan = OptionalInt.empty();
    private boolean strictTcp;
    private boolean oneWayTcp;
    private boolean resetOnEnd;

    private PortPolicy(String name) {
        this.name = name;
    }

    /**
     * A port that passes everything.
     *
     * @throws IllegalArgumentException if the name is blank
     */
    public static PortPolicy named(String name) {
        if (name.isBlank()) {
            throw new IllegalArgumentException("a port needs a name");
        }
        return new PortPolicy(name);
    }

    /** Outbound packets cross these from first to last, and inbound packets from last to first. */
    public PortPolicy layers(Layer... stack) {
        return layers(List.of(stack));
    }

    public PortPolicy layers(List<? extends Layer> stack) {
        PortPolicy copy = copy();
        copy.layers = List.copyOf(stack);
        return copy;
    }

    /**
     * Which frames from the uplink are this port's; where ports overlap, the one added first wins. A match with a VNI
     * may name the addresses of either the outer or the inner packet. One port may go without, and gets what is left.
     * For alternatives, use {@link Match#anyOf}.
     *
     * @throws IllegalArgumentException if the match names a sending port, or a set that is not frozen
     */
    public PortPolicy owns(Match match) {
        if (!Rule.of(match).isFixed()) {
            throw new IllegalArgumentException(
                    "owns cannot name a sending port or a set that may change; freeze the set, or filter with a layer");
        }
        PortPolicy copy = copy();
        copy.owns = Objects.requireNonNull(match);
        return copy;
    }

    /**
     * The addresses or prefixes that the port may send from. Any other IP packet is dropped as {@code SPOOFED} before
     * the layers, even a reply, unless it is neighbour discovery from a link-local or the unspecified address.
     */
    public PortPolicy sources(String... prefixes) {
        return sources(List.of(), prefixes);
    }

    /** As the other form, with the members of these sets too. */
    public PortPolicy sources(List<AddressSet> sets, String... prefixes) {
        PortPolicy copy = copy();
        copy.sources = Match.any().src(sets, prefixes);
        return copy;
    }

    /** Ports of one network reach each other directly, by the destinations that they own, and without tunnels. */
    public PortPolicy network(String networkName) {
        PortPolicy copy = copy();
        copy.network = Objects.requireNonNull(networkName);
        return copy;
    }

    /** By default only the engine's limit applies. Lowering it ends no confirmed connection. */
    public PortPolicy maxConnections(int connections) {
        if (connections < 1) {
            throw new IllegalArgumentException("maxConnections must be at least 1, not " + connections);
        }
        PortPolicy copy = copy();
        copy.maxConnections = connections;
        return copy;
    }

    /** Between a bare-IP port and an Ethernet uplink the engine adds and removes the Ethernet header. */
    public PortPolicy link(Link type) {
        PortPolicy copy = copy();
        copy.link = Objects.requireNonNull(type);
        return copy.requireEthernetIfTagged();
    }

    /**
     * The port's tag on its own link, which other ports may then share. A frame must arrive with it outermost. The
     * layers see the frame without it, and it is added to all that leaves here.
     *
     * @throws IllegalArgumentException unless it is 1 to 4,094, and the link is Ethernet
     */
    public PortPolicy vlan(int id) {
        if (id < 1 || id > 4094) {
            throw new IllegalArgumentException("vlan must be 1 to 4094, not " + id + "; for no tag, leave it out");
        }
        PortPolicy copy = copy();
        copy.vlan = OptionalInt.of(id);
        return copy.requireEthernetIfTagged();
    }

    /** Drops TCP segments that are outside the window, which are otherwise forwarded and only change no state. */
    public PortPolicy strictTcp(boolean strict) {
        PortPolicy copy = copy();
        copy.strictTcp = strict;
        return copy;
    }

    /** Says that replies may take another path, so that one side's segments establish and close a TCP connection. */
    public PortPolicy oneWayTcp(boolean oneWay) {
        PortPolicy copy = copy();
        copy.oneWayTcp = oneWay;
        return copy;
    }

    /** Sends a RST to both ends of an open TCP connection that expires, is revoked or is removed. */
    public PortPolicy resetOnEnd(boolean reset) {
        PortPolicy copy = copy();
        copy.resetOnEnd = reset;
        return copy;
    }

    public String name() {
        return name;
    }

    public List<Layer> layers() {
        return layers;
    }

    public Optional<Match> owns() {
        return Optional.ofNullable(owns);
    }

    /** A match of the source address alone. */
    public Optional<Match> sources() {
        return Optional.ofNullable(sources);
    }

    public Optional<String> network() {
        return Optional.ofNullable(network);
    }

    public int maxConnections() {
        return maxConnections;
    }

    public Link link() {
        return link;
    }

    public OptionalInt vlan() {
        return vlan;
    }

    public boolean strictTcp() {
        return strictTcp;
    }

    public boolean oneWayTcp() {
        return oneWayTcp;
    }

    public boolean resetOnEnd() {
        return resetOnEnd;
    }

    private PortPolicy requireEthernetIfTagged() {
        if (vlan.isPresent() && link != Link.ETHERNET) {
            throw new IllegalArgumentException(
                    "vlan needs Ethernet, since bare IP has no tags; remove it, or the link");
        }
        return this;
    }

    private PortPolicy copy() {
        PortPolicy copy = new PortPolicy(name);
        copy.layers = layers;
        copy.owns = owns;
        copy.sources = sources;
        copy.network = network;
        copy.maxConnections = maxConnections;
        copy.link = link;
        copy.vlan = vlan;
        copy.strictTcp = strictTcp;
        copy.oneWayTcp = oneWayTcp;
        copy.resetOnEnd = resetOnEnd;
        return copy;
    }
}
