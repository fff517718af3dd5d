package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Traits;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.balance.BackendIds;
import io.millrace.policy.internal.balance.Health;
import io.millrace.policy.internal.balance.Place;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Marks backends down and up for all of an engine's {@link Balancer}s, as a health checker finds them. The marks belong
 * to the engine, so they outlive a change of policy. Safe for any thread.
 *
 * <p>A backend is written as an endpoint, {@code 10.0.0.7:8080}, or as an address, which stands for all its ports. With
 * direct return, a backend's port is that of its service. Any other text is an {@link IllegalArgumentException}.
 */
public final class BackendHealth {
    private final Engine engine;
    private final Health health;

    private BackendHealth(Engine engine) {
        this.engine = engine;
        health = engine.state(Health.STATE);
    }

    public static BackendHealth of(Engine engine) {
        return new BackendHealth(engine);
    }

    /**
     * Gives a backend no more connections. Its UDP and SCTP connections move to another at their next packet. Its TCP
     * connections are {@linkplain Engine#resetConnections reset} as workers poll, and the result is how many were. A
     * backend that has this mark already is left alone, so a checker may repeat itself.
     *
     * @throws IllegalStateException if 16,384 are down, or the resets of 1,024 are still waiting for a poll
     */
    public CompletableFuture<Integer> markDown(String backend) {
        Place place = Place.of(backend);
        if (!health.markDown(place)) {
            return CompletableFuture.completedFuture(0);
        }
        Set<Endpoint> listed = new HashSet<>();
        Set<Endpoint> vips = new HashSet<>();
        services().filter(service -> service.protocol() == Wire.TCP).forEach(service -> {
            vips.add(service.vip());
            service.backends().stream()
                    .filter(at -> place.covers(at.address(), at.port()))
                    .forEach(listed::add);
        });
        try {
            return engine.resetConnections(connection -> connection.protocol() == Wire.TCP
                    && (goesDirectlyTo(place.address(), connection)
                            || isTranslatedTo(place.address(), connection, vips, listed)));
        } catch (IllegalStateException tooMany) {
            health.unmark(place); // so that the next try resets them
            throw tooMany;
        }
    }

    /**
     * Takes a mark away, and for an address those of its endpoints too. No connection moves back.
     *
     * @return false if there was none
     */
    public boolean markUp(String backend) {
        return health.markUp(Place.of(backend));
    }

    /** Whether it has a mark of its own, or its address has. */
    public boolean isDown(String backend) {
        Place place = Place.of(backend);
        return health.isDown(place.address().high(), place.address().low(), place.port());
    }

    /** Whether any port's policy has it as a backend now. One may be marked before it is listed, and after. */
    public boolean isListed(String backend) {
        Place place = Place.of(backend);
        return services()
                .flatMap(service -> service.backends().stream())
                .anyMatch(at -> place.covers(at.address(), at.port()));
    }

    /** The marks, oldest first. */
    public List<String> down() {
        return health.marks().stream().map(Place::toString).toList();
    }

    private Stream<Traits.Service> services() {
        return engine.ports().stream()
                .flatMap(port -> port.policy().layers().stream())
                .distinct()
                .flatMap(layer -> Traits.of(layer).services().stream());
    }

    // These two ask the marks as they are when a worker reaches the connection, since the backend may be up again.

    private boolean goesDirectlyTo(Address address, Connection connection) {
        return connection.userData() == BackendIds.of(address.version(), address.high(), address.low())
                && health.isDown(address.high(), address.low(), connection.portNumber(Side.SERVER));
    }

    /** A forward or a one-to-one NAT may lead to the same host, and is no business of a balancer's. */
    private boolean isTranslatedTo(Address address, Connection connection, Set<Endpoint> vips, Set<Endpoint> listed) {
        Side backend = Side.TRANSLATED_SERVER;
        return connection.addressLow(backend) == address.low()
                && connection.addressHigh(backend) == address.high()
                && health.isDown(address.high(), address.low(), connection.portNumber(backend))
                && !connection.server().equals(connection.translatedServer())
                && (vips.contains(connection.server()) || listed.contains(connection.translatedServer()));
    }
}
