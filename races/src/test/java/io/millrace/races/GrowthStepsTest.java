package io.millrace.races;

import static io.millrace.races.Nat.PAST_EVERY_TIMEOUT;
import static io.millrace.races.Race.patient;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.EndReason;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.policy.Acl;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Whichever thread is suspended, and wherever, growth holds up no worker and neither loses nor doubles a connection. */
@Tag("slow")
@ExtendWith(Stepped.class)
class GrowthStepsTest {
    @Test
    void bothDirectionsGoOn() {
        Nat.explore(nat -> {
            int port = nat.one.converse(1, 1);
            nat.race.run(
                    grow(nat),
                    () -> assertThat(nat.one.out(1, 1)).as(nat.one::lastDrop).isEqualTo(port),
                    () -> assertThat(nat.two.back(1, port))
                            .as(nat.two::lastDrop)
                            .isOne());
            assertThat(nat.one.converse(1, 1)).isEqualTo(port);
            assertThat(nat.open()).isOne();
            assertThat(nat.ends).isEmpty();
        });
    }

    @Test
    void twoFirstPacketsOpenOneConnection() {
        Nat.explore(nat -> {
            int[] ports = new int[2];
            nat.race.run(grow(nat), () -> ports[0] = nat.one.converse(1, 1), () -> ports[1] = nat.two.converse(1, 1));
            assertThat(ports[0]).isEqualTo(ports[1]);
            assertThat(nat.open()).isOne();
            assertThat(nat.ends).isEmpty();
        });
    }

    @Test
    void oneEndpointGetsOnePort() {
        Nat.exploreWithSourceLimit(nat -> {
            int[] ports = new int[2];
            nat.race.run(grow(nat), () -> ports[0] = nat.one.converse(1, 1), () -> ports[1] = nat.two.converse(1, 2));
            assertThat(ports[0]).isEqualTo(ports[1]);
            assertThat(nat.mappings()).as("the mapping and its source's count").isEqualTo(2);
        });
    }

    @Test
    void anInstallMeetsTheConnectionThatAPacketOpens() {
        Nat.explore(nat -> {
            nat.race.run(grow(nat), () -> assertThat(nat.one.install(1, 1)).isNotZero(), () -> nat.two.converse(1, 1));
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void aConnectionExpiresOnce() {
        Nat.explore(nat -> {
            nat.one.converse(1, 1);
            nat.one.now = nat.two.now += PAST_EVERY_TIMEOUT;
            nat.race.run(grow(nat), nat.one::pollAll, () -> nat.two.converse(1, 1));
            nat.one.pollAll();
            assertThat(nat.ends).containsExactly(EndReason.EXPIRED);
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void aRemovedConnectionStaysRemoved() {
        Nat.explore(nat -> {
            int port = nat.one.converse(1, 1);
            var removal = nat.engine.removeConnections(connection -> true);
            nat.race.run(grow(nat), nat.one::pollAll, () -> nat.two.back(1, port));
            assertThat(removal).isCompletedWithValue(1);
            assertThat(nat.ends).containsExactly(EndReason.REMOVED);
            assertThat(nat.open()).isZero();
        });
    }

    @Test
    void aNewTranslationLeavesOneConnection() {
        Nat.explore(nat -> {
            nat.one.converse(1, 1);
            nat.engine.port("lan").replace(Acl.denyIn(), Station.SNAT.ports(2000, 2999));
            int[] port = new int[1];
            nat.race.run(grow(nat), () -> port[0] = nat.one.converse(1, 1));
            assertThat(nat.two.back(1, port[0])).as(nat.two::lastDrop).isOne();
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void aWalkMissesNoConnection() {
        Nat.explore(nat -> {
            int port = nat.one.converse(1, 1);
            nat.race.run(grow(nat), () -> assertThat(nat.one.handles()).isNotEmpty(), () -> nat.two.back(1, port));
        });
    }

    @Test
    void whoeverSavesConnectionsIsNeverWithoutOneThatLives() {
        Nat.explore(nat -> {
            int port = nat.one.converse(1, 1);
            var names = new Names();
            try (var access = StateAccess.of(nat.engine)) {
                access.watch();
                Runnable save = () -> access.pollChanges(names, Integer.MAX_VALUE);
                save.run();
                nat.race.run(grow(nat), patient(save::run), () -> nat.two.back(1, port));
                save.run();
                save.run();
            }
            assertThat(names.kept).containsExactlyElementsOf(nat.one.handles());
        });
    }

    private static Runnable grow(Nat nat) {
        return patient(() -> nat.engine.grow(4 * Nat.ROOM));
    }

    private static final class Names implements StateAccess.Listener {
        final Set<Long> kept = new HashSet<>();

        @Override
        public void changed(long name, SavedConnection connection) {
            kept.add(name);
        }

        @Override
        public void ended(long name) {
            kept.remove(name);
            assertThat(kept).as("names kept").isNotEmpty();
        }
    }
}
