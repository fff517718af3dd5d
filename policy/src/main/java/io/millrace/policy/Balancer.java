package io.millrace.policy;

import static io.millrace.policy.internal.balance.ServiceTable.NONE;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.balance.BackendIds;
import io.millrace.policy.internal.balance.Health;
import io.millrace.policy.internal.balance.Place;
import io.millrace.policy.internal.balance.Service;
import io.millrace.policy.internal.balance.ServiceTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Spreads the inbound connections to virtual endpoints over their backends, which see the client's own address.
 *
 * <pre>{@code
 * Balancer.builder()
 *         .tcp("203.0.113.2:80").backend("10.0.0.7:8080").backend("10.0.0.8:8080", 3)
 *         .udp("203.0.113.2:53").backend("10.0.0.9:53")
 *         .build()
 * }</pre>
 *
 * <p>The choice depends only on the client, the backends and their weights, so every engine chooses alike. A TCP
 * connection stays with its backend until it closes, and any other while the backend is listed, unless that is {@linkplain
 * BackendHealth marked down}.
 *
 * <p>A host on the port reaches a virtual address too. Its packets hairpin, and come in from a NAT's address or else from
 * the virtual one, so that the replies come back this way. Immutable, but for the counters that it gives to {@link
 * io.millrace.engine.Engine#metrics}.
 */
public final class Balancer implements Layer {
    private final ServiceTable services;
    private final @Nullable DirectReturn directReturn;

    /** By service. Those at one address share a pool. */
    private final NatPool[] hairpinPools;

    /** Each {@link #kind} of packet that some service takes. */
    private final BitSet kinds = new BitSet();

    private final Traits traits;

    private Balancer(List<Service> list, @Nullable DirectReturn directReturn) {
        this.directReturn = directReturn;
        services = new ServiceTable(list, directReturn == null);
        hairpinPools = new NatPool[list.size()];
        Map<Prefix, NatPool> pools = new LinkedHashMap<>();
        for (int i = 0; i < list.size(); i++) {
            Address vip = list.get(i).vip().address();
            hairpinPools[i] = pools.computeIfAbsent(Routing.alone(vip), own -> NatPool.of(List.of(own)));
            kinds.set(kind(list.get(i).protocol(), vip.version()));
        }
        traits = Traits.UNKNOWN
                .owning(List.copyOf(pools.keySet()))
                .serving(list.stream().map(Service::asTrait).toList())
                .reporting(services);
    }

    /** Begins a balancer that rewrites each connection's destination to its backend's. */
    public static Builder builder() {
        return new Builder(null);
    }

    /** Begins one whose backends answer their clients themselves. It takes the connections' user data for its own. */
    public static Builder builder(DirectReturn directReturn) {
        return new Builder(Objects.requireNonNull(directReturn));
    }

    /** One service, whose backends have equal weights. */
    public static Balancer tcp(String vip, String... backends) {
        return of(Wire.TCP, vip, backends);
    }

    public static Balancer udp(String vip, String... backends) {
        return of(Wire.UDP, vip, backends);
    }

    /** Throws {@link IllegalArgumentException} where a {@link Builder} would. */
    public static Balancer of(int protocol, Endpoint vip, List<Endpoint> backends) {
        Builder builder = builder().service(protocol, vip);
        backends.forEach(backend -> builder.backend(backend.toString()));
        return builder.build();
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (!decision.hasIp()) {
            return;
        }
        int service = services.serviceOf(decision);
        if (service != NONE) {
            if (services.size() > 1) {
                decision.noteRule(service, services.size());
            }
            if (decision.isOutbound()) {
                hairpin(decision, service);
            } else {
                balance(decision, service);
            }
        } else if (isForAnotherPortOfAVip(decision)) {
            if (decision.isOutbound()) {
                decision.hairpin();
            } else {
                decision.dropUnless(Decision.Unless.REDIRECTED, DropReason.NO_LISTENER);
            }
        } else if (decision.isOutbound() && directReturn == null) {
            hideBackends(decision);
        } else if (decision.isOutbound() && services.isFromService(decision)) {
            // A backend's answer has come this way after all. What its client sends must still be wrapped.
            decision.expectNoReplies();
        }
    }

    private boolean isForAnotherPortOfAVip(Decision decision) {
        int service = services.serviceAtAddressOf(decision);
        return service != NONE && !decision.isNeighbourDiscovery() && !decision.isBackend(services.addressOf(service));
    }

    private void hairpin(Decision decision, int service) {
        if (directReturn == null) {
            decision.hairpin(hairpinPools[service]);
        } else {
            decision.hairpin();
            decision.expectNoReplies();
        }
    }

    /**
     * TCP that is open on a backend that goes down is found and reset by {@link BackendHealth}. Any other connection is
     * revalidated, and so moves.
     */
    private void balance(Decision decision, int service) {
        decision.allow();
        Health health = decision.state(Health.STATE);
        if (decision.protocol() != Wire.TCP) {
            decision.dependOn(health.revision);
        }
        if (staysWithItsBackend(decision, service, health)) {
            return;
        }
        int port = decision.tunnelType() == TunnelType.NONE ? decision.srcPort() : 0;
        int backend = services.choose(service, decision.srcHigh(), decision.srcLow(), port, health);
        if (backend != NONE) {
            sendTo(decision, backend);
        } else if (directReturn != null && isStraySegment(decision)) {
            // Our RST misses its number if the backend had data in flight. This answers the client's challenge ACK.
            decision.reject();
        } else {
            decision.drop(DropReason.NO_BACKEND);
        }
    }

    private static boolean isStraySegment(Decision packet) {
        return packet.protocol() == Wire.TCP
                && packet.makesConnection()
                && !packet.isSyn()
                && packet.previous() == null;
    }

    /** Returns whether it has dealt with a connection that has a backend already. */
    private boolean staysWithItsBackend(Decision decision, int service, Health health) {
        Headers previous = decision.previous();
        if (previous == null || previous.ipVersion() != decision.ipVersion()) {
            return false;
        }
        if (BackendIds.isId(decision.userData())) {
            return staysDirect(decision, service, health);
        }
        if (Routing.haveOneDestination(previous, decision)) {
            return false;
        }
        long high = previous.dstHigh();
        long low = previous.dstLow();
        int port = previous.dstPort();
        int listed = services.backendAt(service, high, low, port);
        if (!mayStay(decision, listed != NONE, health.isDown(high, low, port))) {
            return false;
        }
        services.tallies.count(
                decision, listed != NONE ? services.key(listed) : services.keyOfUnlisted(service, high, low, port));
        decision.setDestination(high, low, port);
        return true;
    }

    /** As {@link #staysWithItsBackend}, for a connection that has been returning directly. */
    private boolean staysDirect(Decision decision, int service, Health health) {
        long id = decision.userData();
        if (directReturn == null) {
            decision.setUserData(0);
            return false;
        }
        int port = decision.dstPort();
        int listed = services.backendWithId(service, id);
        if (listed != NONE) {
            boolean stays = mayStay(decision, true, health.isDown(services.high(listed), services.low(listed), port));
            if (stays) {
                sendTo(decision, listed);
            }
            return stays;
        }
        int version = BackendIds.isIpv6(id) ? 6 : 4;
        Address known = version == 6 ? decision.state(BackendIds.STATE).recall(id) : null;
        long high = known == null ? 0 : known.high();
        long low = known == null ? BackendIds.ipv4Of(id) : known.low();
        if ((version == 6 && known == null)
                || !directReturn.reaches(version)
                || !mayStay(decision, false, health.isDown(high, low, port))) {
            return false;
        }
        services.tallies.count(decision, services.keyOfUnlisted(service, high, low, port));
        directReturn.send(decision, version, high, low);
        return true;
    }

    /** No other backend could take up a TCP connection, so it stays, and ends if its backend is down. */
    private static boolean mayStay(Decision decision, boolean listed, boolean down) {
        if (decision.protocol() != Wire.TCP) {
            return listed && !down;
        }
        if (down) {
            decision.drop(DropReason.NO_BACKEND);
        }
        return true;
    }

    private void sendTo(Decision decision, int backend) {
        long high = services.high(backend);
        long low = services.low(backend);
        services.tallies.count(decision, services.key(backend));
        if (directReturn == null) {
            decision.setDestination(high, low, services.port(backend));
            return;
        }
        int version = services.version(backend);
        if (version == 6 && !decision.isDryRun()) {
            decision.state(BackendIds.STATE).remember(high, low);
        }
        decision.setUserData(BackendIds.of(version, high, low));
        directReturn.send(decision, version, high, low);
    }

    /** An answer to a client whose connection has gone, or an error about its packet, would show the backend's address. */
    private void hideBackends(Decision decision) {
        Headers quote = decision.quote();
        if (quote != null) {
            if (isOfService(quote) && isBackend(decision, quote, quote.dstHigh(), quote.dstLow(), quote.dstPort())) {
                decision.drop(DropReason.NO_CONNECTION);
            }
        } else if (!decision.isMirrored()
                && decision.tunnelType() == TunnelType.NONE
                && isOfService(decision)
                && isBackend(decision, decision, decision.srcHigh(), decision.srcLow(), decision.srcPort())) {
            if (decision.protocol() == Wire.UDP) { // it may be the backend's own query, on its way to a NAT
                decision.dropUnless(Decision.Unless.TRANSLATED, DropReason.NO_CONNECTION);
            } else if (!decision.isSyn() && decision.previous() == null) {
                decision.drop(DropReason.NO_CONNECTION);
            }
        }
    }

    private boolean isOfService(Headers packet) {
        return packet.hasIp() && kinds.get(kind(packet.protocol(), packet.ipVersion()));
    }

    /** Whether one end of a packet is a backend's service port, now or under an earlier policy. */
    private boolean isBackend(Decision decision, Headers packet, long high, long low, int port) {
        return services.lists(packet.ipVersion(), high, low, packet.protocol(), port)
                || decision.wasBackend(packet.protocol(), high, low, port);
    }

    private static int kind(int protocol, int ipVersion) {
        return 2 * protocol + (ipVersion == 4 ? 0 : 1);
    }

    private static Balancer of(int protocol, String vip, String... backends) {
        return of(
                protocol,
                Endpoint.of(vip),
                Arrays.stream(backends).map(Endpoint::of).toList());
    }

    /** For one thread. Each method throws {@link IllegalArgumentException} for a bad value, and then changes nothing. */
    public static final class Builder {
        public static final int MAX_WEIGHT = 0xffff;

        private static final int MAX_SERVICES = 1 << 17;

        /** A new connection costs a hash for each. */
        private static final int MAX_BACKENDS_OF_A_SERVICE = 4096;

        private static final int MAX_BACKENDS = 1 << 20;

        private final @Nullable DirectReturn directReturn;
        private final List<Service> services = new ArrayList<>();
        private final Set<List<Object>> taken = new HashSet<>();
        private int backends;

        private Builder(@Nullable DirectReturn directReturn) {
            this.directReturn = directReturn;
        }

        public Builder tcp(String vip) {
            return service(Wire.TCP, Endpoint.of(vip));
        }

        public Builder udp(String vip) {
            return service(Wire.UDP, Endpoint.of(vip));
        }

        /** Begins a service of TCP, UDP or SCTP, whose backends follow. With none, it drops new connections. */
        public Builder service(int protocol, Endpoint vip) {
            require(Wire.hasPorts(protocol), "a balancer is for tcp, udp or sctp, not protocol %s", protocol);
            require(services.size() < MAX_SERVICES, "a balancer has at most %s services", MAX_SERVICES);
            require(
                    !Place.isUnspecified(vip.address()) && vip.port() != 0,
                    "%s is no wildcard here; give the address and the port that clients call",
                    vip);
            requireUnicast(protocol, vip.address());
            Service service = new Service(protocol, vip, new LinkedHashMap<>());
            require(
                    taken.add(List.of(protocol, vip)),
                    "the service %s is listed twice; list its backends together",
                    service.name());
            services.add(service);
            return this;
        }

        /** A backend of weight 1. */
        public Builder backend(String at) {
            return backend(at, 1);
        }

        /**
         * Adds a backend to the last service.
         *
         * @param at an endpoint of the service's family; with direct return, an address of either family
         * @param weight its share of new connections, up to 65,535. With 0 it keeps those that it has, and so drains
         */
        public Builder backend(String at, int weight) {
            require(!services.isEmpty(), "backend %s belongs to no service; call tcp(), udp() or service() first", at);
            Service service = services.get(services.size() - 1);
            Place place = Place.of(at);
            Endpoint backend = endpointOf(place, service.vip());
            require(
                    !Place.isUnspecified(backend.address()) && backend.port() != 0,
                    "nothing can be sent to %s; give the address and the port at which the backend listens",
                    place);
            requireUnicast(service.protocol(), backend.address());
            require(weight >= 0 && weight <= MAX_WEIGHT, "weight must be 0 to %s, not %s", MAX_WEIGHT, weight);
            require(
                    service.weights().size() < MAX_BACKENDS_OF_A_SERVICE,
                    "a service has at most %s backends",
                    MAX_BACKENDS_OF_A_SERVICE);
            require(backends < MAX_BACKENDS, "a balancer's services have at most %s backends in all", MAX_BACKENDS);
            require(
                    service.weights().putIfAbsent(backend, weight) == null,
                    "backend %s is listed twice; for a larger share, give it a weight",
                    place);
            backends++;
            return this;
        }

        public Balancer build() {
            return new Balancer(List.copyOf(services), directReturn);
        }

        private static void requireUnicast(int protocol, Address address) {
            require(
                    protocol == Wire.UDP || !Place.isGroup(address),
                    "only udp can reach the group %s; give a unicast address",
                    address);
        }

        private Endpoint endpointOf(Place backend, Endpoint vip) {
            int version = backend.address().version();
            if (directReturn == null) {
                require(
                        backend.hasPort(),
                        "backend %s needs a port, as in %s; only with direct return has it none",
                        backend,
                        new Endpoint(backend.address(), vip.port()));
                require(version == vip.address().version(), "backend %s is not of the family of %s", backend, vip);
                return new Endpoint(backend.address(), backend.port());
            }
            require(
                    !backend.hasPort(),
                    "with direct return a backend gets the packet unchanged, so %s has no port; write %s",
                    backend,
                    backend.address());
            require(
                    directReturn.reaches(version),
                    "backend %s is IPv%s, so direct return needs an IPv%2$s address in local",
                    backend,
                    version);
            return new Endpoint(backend.address(), vip.port());
        }

        @SuppressWarnings("AnnotateFormatMethod") // the annotation's library is no dependency
        private static void require(boolean holds, String problem, Object... values) {
            if (!holds) {
                throw new IllegalArgumentException(problem.formatted(values));
            }
        }
    }
}
