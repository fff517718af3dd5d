package io.millrace.engine.internal.port;

import io.millrace.engine.Address;
import io.millrace.engine.Match;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The destinations that all ports' layers {@linkplain Traits#forwarding forward}. They are ranges, and so cannot be
 * listed as virtual endpoints are. It only grows. Any thread may ask.
 */
public final class Forwards {
    private record Forward(int portId, Match match) {}

    /** Each is by destination address, protocol and port alone. */
    private record Indexes(Owners all, Owners withAddresses, Owners withPorts) {
        static final Indexes EMPTY = new Indexes(Owners.EMPTY, Owners.EMPTY, Owners.EMPTY);
    }

    private final List<Forward> listed = new ArrayList<>();
    private volatile Indexes indexes = Indexes.EMPTY;

    /** Whether some port may forward a packet. */
    public boolean covers(Tuple packet) {
        return indexes.all.portOf(packet) != Owners.NONE;
    }

    /** The id of the first port with a forward that names a packet's destination address, or {@link Vips#NONE}. */
    public int portOf(Tuple packet) {
        return indexes.withAddresses.portOf(packet);
    }

    /**
     * Whether a NAT must leave an outside port alone. A forward of a whole address reserves nothing, or the NAT would
     * have no port left. {@code scratch} is overwritten.
     */
    public boolean reserves(Tuple scratch, Address address, int proto, int port) {
        Owners reserved = indexes.withPorts;
        if (reserved == Owners.EMPTY) {
            return false;
        }
        scratch.clearValues();
        scratch.ipVersion = address.version();
        scratch.dstHigh = address.high();
        scratch.dstLow = address.low();
        scratch.proto = proto;
        scratch.dstPort = port;
        return reserved.portOf(scratch) != Owners.NONE;
    }

    /** {@code old} has those in force. If they are the same, they are not compiled again. */
    synchronized void addAll(List<PortConfig> configs, @Nullable Forwards old) {
        List<Forward> added = new ArrayList<>();
        for (PortConfig config : configs) {
            config.traits.all().forEach(traits -> added.addAll(of(config.port.id(), traits)));
        }
        Indexes compiled = old == null ? null : old.compiled(added);
        if (compiled == null) {
            add(added);
        } else {
            listed.addAll(added);
            indexes = compiled;
        }
    }

    synchronized void add(int portId, Traits traits) {
        add(of(portId, traits));
    }

    private synchronized @Nullable Indexes compiled(List<Forward> forwards) {
        return listed.equals(forwards) ? indexes : null;
    }

    private void add(List<Forward> added) {
        listed.addAll(added);
        indexes = new Indexes(
                indexes.all.plus(claims(added, match -> true)),
                indexes.withAddresses.plus(
                        claims(added, match -> !match.destinations().isEmpty())),
                indexes.withPorts.plus(claims(added, match -> match.tests("dst_port"))));
    }

    private static List<Forward> of(int portId, Traits traits) {
        return traits.forwards().stream()
                .map(match -> new Forward(portId, match))
                .toList();
    }

    private static List<Owners.Claim> claims(List<Forward> forwards, Predicate<Match> include) {
        return forwards.stream()
                .filter(forward -> include.test(forward.match))
                .map(forward ->
                        new Owners.Claim(forward.portId, Rule.of(forward.match).onlyEndpoints()))
                .toList();
    }
}
