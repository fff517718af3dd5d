package io.millrace.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.Core;
import io.millrace.engine.internal.port.PortState;
import io.millrace.policy.Acl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A small translating engine with two workers, for one run of a {@link Race}. It must be empty once all has expired. */
final class Nat {
    static final long PAST_EVERY_TIMEOUT = Duration.ofDays(1).toNanos();
    static final int ROOM = 4;

    final List<EndReason> ends = new ArrayList<>();
    final Race race;
    final Engine engine;
    final Station one;
    final Station two;
    private final List<Throwable> errors = new ArrayList<>();

    private Nat(Race race, Layer snat) {
        this.race = race;
        engine = Engine.builder()
                .maxConnections(ROOM)
                .maxWorkers(4)
                .exceptionQueueBytes(1 << 14)
                .seed(1)
                .uplink("wan")
                .port("lan", Acl.denyIn(), snat)
                .onConnectionEnd((connection, why) -> ends.add(why))
                .onError(errors::add)
                .build();
        one = new Station(engine);
        two = new Station(engine);
    }

    static void explore(Consumer<Nat> scenario) {
        explore(Station.SNAT, scenario);
    }

    private static void explore(Layer snat, Consumer<Nat> scenario) {
        Race.explore(race -> {
            var nat = new Nat(race, snat);
            scenario.accept(nat);
            nat.requireNothingLeft();
            nat.engine.close();
        });
    }

    /** With a limit for each source. A worker's first use of one takes a lock, so each has had that. */
    static void exploreWithSourceLimit(Consumer<Nat> scenario) {
        explore(Station.SNAT.portsPerSource(8), nat -> {
            for (Station station : List.of(nat.one, nat.two)) {
                station.converse(9, 9);
                station.remove(station.handles().get(0));
            }
            scenario.accept(nat);
        });
    }

    int open() {
        return engine.counters().connectionsOpen();
    }

    int mappings() {
        return Privates.field(engine, "core", Core.class).nat.size();
    }

    private void requireNothingLeft() {
        assertThat(errors).isEmpty();
        one.now += 2 * PAST_EVERY_TIMEOUT;
        one.pollAll();
        assertThat(open()).as("connections left").isZero();
        assertThat(engine.port("lan").connections())
                .as("the port's connections left")
                .isZero();
        assertThat(((PortState) engine.port("lan")).unconfirmed)
                .as("unconfirmed connections left")
                .hasValue(0);
        assertThat(mappings()).as("mappings left").isZero();
        assertThat(ends).as("ends reported").hasSize((int) engine.counters().connectionsCreated());
    }
}
