package io.millrace.policy.internal.balance;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Metric;
import io.millrace.policy.internal.Hashes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * A balancer's services and backends, by number, in flat arrays: a new connection reads a few cache lines however many
 * services there are. Immutable, but for its counters.
 *
 * <p>The choice of a backend is by rendezvous hashing (Thaler and Ravishankar, 1998), weighted by the logarithmic method
 * (Schindelhauer and Schomaker, 2005). It depends only on the client and the backends, so every engine chooses alike,
 * and a change to one backend moves clients only to it or from it.
 *
 * <pre>
 *  a backend:  | hash | high | low | counters' key | version (32), weight (16), port (16) |
 * </pre>
 */
public final class ServiceTable implements Metric.Source {
    public static final int NONE = EndpointIndex.NONE;

    private static final int HASH = 0;
    private static final int HIGH = 1;
    private static final int LOW = 2;
    private static final int KEY = 3;
    private static final int REST = 4;
    private static final int WORDS = 5;

    public final Tallies tallies;

    private final List<Service> services;
    private final boolean showsPorts;
    private final EndpointIndex byVip;
    private final EndpointIndex byAddress;
    private final EndpointIndex byBackend;

    /** By service, and then the number of backends. A service's backends follow one another, in order of weight. */
    private final int[] firstBackends;

    private final long[] serviceKeys;
    private final long[] backends;

    /** {@code showsPorts} says whether metrics name a backend with its port. */
    public ServiceTable(List<Service> services, boolean showsPorts) {
        this.services = services;
        this.showsPorts = showsPorts;
        int count =
                services.stream().mapToInt(service -> service.weights().size()).sum();
        tallies = new Tallies(services.size() + count);
        byVip = new EndpointIndex(services.size());
        byAddress = new EndpointIndex(services.size());
        byBackend = new EndpointIndex(count);
        firstBackends = new int[services.size() + 1];
        serviceKeys = new long[services.size()];
        backends = new long[WORDS * count];
        for (int number = 0; number < services.size(); number++) {
            add(number, services.get(number));
        }
    }

    public int size() {
        return serviceKeys.length;
    }

    /** The service that an IP packet is for, or {@link #NONE}. */
    public int serviceOf(Headers packet) {
        return byVip.get(packet.ipVersion(), packet.dstHigh(), packet.dstLow(), packet.protocol(), packet.dstPort());
    }

    public boolean isFromService(Headers packet) {
        return byVip.get(packet.ipVersion(), packet.srcHigh(), packet.srcLow(), packet.protocol(), packet.srcPort())
                != NONE;
    }

    /** The first service at an IP packet's destination address, or {@link #NONE}. */
    public int serviceAtAddressOf(Headers packet) {
        return byAddress.get(packet.ipVersion(), packet.dstHigh(), packet.dstLow(), NONE, NONE);
    }

    public Address addressOf(int service) {
        return services.get(service).vip().address();
    }

    /** Whether any service lists this backend. */
    public boolean lists(int version, long high, long low, int protocol, int port) {
        return byBackend.get(version, high, low, protocol, port) != NONE;
    }

    /** A service's backend at an endpoint, whatever its weight; or {@link #NONE}. */
    public int backendAt(int service, long high, long low, int port) {
        for (int backend = firstBackends[service]; backend < firstBackends[service + 1]; backend++) {
            if (low(backend) == low && high(backend) == high && port(backend) == port) {
                return backend;
            }
        }
        return NONE;
    }

    /** A service's backend that has one of {@link BackendIds}, or {@link #NONE}. */
    public int backendWithId(int service, long id) {
        for (int backend = firstBackends[service]; backend < firstBackends[service + 1]; backend++) {
            if (BackendIds.of(version(backend), high(backend), low(backend)) == id) {
                return backend;
            }
        }
        return NONE;
    }

    /** The backend for a client, among those that are up and have a weight; or {@link #NONE}. */
    public int choose(int service, long clientHigh, long clientLow, int clientPort, Health health) {
        long client = Hashes.of(clientHigh, clientLow, clientPort);
        int end = firstBackends[service + 1];
        int chosen = NONE;
        // Among equal weights the highest hash wins, so only the winners of different weights need a logarithm.
        for (int first = firstBackends[service], next; first < end; first = next) {
            int best = NONE;
            long bestHash = Long.MIN_VALUE;
            for (next = first; next < end && weight(next) == weight(first); next++) {
                long hash = hash(next, client);
                if (hash >= bestHash && weight(next) != 0 && !health.isDown(high(next), low(next), port(next))) {
                    best = next;
                    bestHash = hash;
                }
            }
            if (best != NONE && (chosen == NONE || score(best, client) > score(chosen, client))) {
                chosen = best;
            }
        }
        return chosen;
    }

    public int version(int backend) {
        return (int) (backends[WORDS * backend + REST] >>> Integer.SIZE);
    }

    public long high(int backend) {
        return backends[WORDS * backend + HIGH];
    }

    public long low(int backend) {
        return backends[WORDS * backend + LOW];
    }

    public int port(int backend) {
        return (char) backends[WORDS * backend + REST];
    }

    /** The key of a backend's {@link #tallies}. */
    public long key(int backend) {
        return backends[WORDS * backend + KEY];
    }

    /** The same for a backend that the service lists no more. */
    public long keyOfUnlisted(int service, long high, long low, int port) {
        return Tallies.backendKey(serviceKeys[service], Hashes.of(high, low, port));
    }

    /** Those that are still 0 are left out, since most of 10,000 services may be idle. */
    @Override
    public List<Metric> metrics() {
        List<Metric> metrics = new ArrayList<>();
        for (int service = 0; service < size(); service++) {
            Tallies.Totals sum = tallies.read(serviceKeys[service]);
            for (int backend = firstBackends[service]; backend < firstBackends[service + 1]; backend++) {
                Tallies.Totals totals = tallies.read(key(backend));
                if (!totals.isZero()) {
                    totals.report(
                            metrics, "backend", "service", services.get(service).name(), "backend", name(backend));
                    sum = sum.plus(totals);
                }
            }
            if (!sum.isZero()) {
                sum.report(metrics, "service", "service", services.get(service).name());
            }
        }
        return metrics;
    }

    private String name(int backend) {
        Address address = Address.of(version(backend), high(backend), low(backend));
        return showsPorts ? new Endpoint(address, port(backend)).toString() : address.toString();
    }

    private int weight(int backend) {
        return (char) (backends[WORDS * backend + REST] >>> Character.SIZE);
    }

    private long hash(int backend, long client) {
        return Hashes.mix(client + backends[WORDS * backend + HASH]);
    }

    /** The hash becomes a fraction strictly between 0 and 1, in the same order. */
    private double score(int backend, long client) {
        double fraction = (((hash(backend, client) ^ Long.MIN_VALUE) >>> 12) + 0.5) * 0x1p-52;
        return weight(backend) / -Math.log(fraction);
    }

    private void add(int number, Service service) {
        Address vip = service.vip().address();
        byVip.putIfAbsent(vip, service.protocol(), service.vip().port(), number);
        byAddress.putIfAbsent(vip, NONE, NONE, number);
        serviceKeys[number] = tallies.addService(Hashes.of(
                vip.high(),
                vip.low(),
                service.protocol() << Character.SIZE | service.vip().port()));
        List<Map.Entry<Endpoint, Integer>> byWeight =
                new ArrayList<>(service.weights().entrySet());
        byWeight.sort(Comparator.comparing(Map.Entry::getValue));
        int backend = firstBackends[number];
        for (Map.Entry<Endpoint, Integer> entry : byWeight) {
            Address address = entry.getKey().address();
            int port = entry.getKey().port();
            int at = WORDS * backend;
            backends[at + HASH] = Hashes.of(address.high(), address.low(), port);
            backends[at + HIGH] = address.high();
            backends[at + LOW] = address.low();
            backends[at + KEY] = tallies.addBackend(serviceKeys[number], backends[at + HASH]);
            backends[at + REST] =
                    (long) address.version() << Integer.SIZE | (long) entry.getValue() << Character.SIZE | port;
            byBackend.putIfAbsent(address, service.protocol(), port, backend++);
        }
        firstBackends[number + 1] = backend;
    }
}
