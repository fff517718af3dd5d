package io.millrace.races;

import static io.millrace.races.Nat.PAST_EVERY_TIMEOUT;
import static io.millrace.races.Race.patient;
import static io.millrace.races.Station.DROPPED;
import static io.millrace.races.Station.SNAT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.Decision;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A worker suspended at any step of opening, ending or judging a connection holds up no other, and spoils nothing. */
@Tag("slow")
@ExtendWith(Stepped.class)
class EngineStepsTest {
    @Test
    void twoFirstPacketsOpenOneConnection() {
        Nat.explore(nat -> {
            int[] ports = new int[2];
            nat.race.run(() -> ports[0] = nat.one.converse(1, 1), () -> ports[1] = nat.two.converse(1, 1));
            assertThat(ports[0]).isEqualTo(ports[1]);
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void oneEndpointGetsOnePort() {
        Nat.exploreWithSourceLimit(nat -> {
            int[] ports = new int[2];
            nat.race.run(() -> ports[0] = nat.one.converse(1, 1), () -> ports[1] = nat.two.converse(1, 2));
            assertThat(ports[0]).isEqualTo(ports[1]);
        });
    }

    @Test
    void twoEndpointsNeverShareAPort() {
        Nat.explore(nat -> {
            int[] ports = new int[2];
            nat.race.run(() -> ports[0] = nat.one.converse(1, 1), () -> ports[1] = nat.two.converse(2, 2));
            assertThat(ports).doesNotHaveDuplicates();
        });
    }

    @Test
    void aMappingIsSharedOrMadeAnewAsItsLastLeaseGoes() {
        Nat.exploreWithSourceLimit(nat -> {
            nat.one.converse(1, 1);
            long handle = nat.one.handles().get(0);
            int[] port = new int[1];
            nat.race.run(() -> assertThat(nat.one.remove(handle)).isTrue(), () -> port[0] = nat.two.converse(1, 2));
            assertThat(nat.one.converse(1, 3)).isEqualTo(port[0]);
            assertThat(nat.one.converse(2, 3)).isNotEqualTo(port[0]);
        });
    }

    @Test
    void oneWorkerEndsAConnection() {
        Nat.explore(nat -> {
            nat.one.converse(1, 1);
            long handle = nat.one.handles().get(0);
            nat.two.now += PAST_EVERY_TIMEOUT;
            nat.race.run(() -> nat.one.remove(handle), nat.two::pollAll);
            assertThat(nat.ends).hasSize(1);
        });
    }

    @Test
    void aPacketReplacesAConnectionThatIsExpiring() {
        Nat.explore(nat -> {
            nat.one.converse(1, 1);
            nat.one.now = nat.two.now += PAST_EVERY_TIMEOUT;
            nat.race.run(nat.one::pollAll, () -> nat.two.converse(1, 1));
            assertThat(nat.ends).containsExactly(EndReason.EXPIRED);
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void twoThatWantTheLastRoomEvictNoConfirmedConnection() {
        Nat.explore(nat -> {
            int port = 0;
            for (int server = 1; server < Nat.ROOM; server++) {
                nat.one.converse(1, server);
                port = nat.one.converse(1, server);
            }
            int[] ports = new int[2];
            nat.race.run(() -> ports[0] = nat.one.out(2, 1), () -> ports[1] = nat.two.out(3, 1));
            assertThat(ports).isNotEqualTo(new int[] {DROPPED, DROPPED});
            assertThat(nat.open()).isEqualTo(Nat.ROOM);
            for (int server = 1; server < Nat.ROOM; server++) {
                assertThat(nat.one.back(server, port)).isOne();
            }
        });
    }

    @Test
    void aConnectionIsConfirmedWhileAnotherWantsItsRoom() {
        Nat.explore(nat -> {
            for (int server = 1; server <= Nat.ROOM; server++) {
                nat.one.converse(1, server);
            }
            nat.race.run(() -> nat.one.out(1, 1), () -> nat.two.out(2, 1));
            assertThat(nat.ends).isNotEmpty().containsOnly(EndReason.EVICTED);
            assertThat(nat.open()).isEqualTo(Nat.ROOM);
        });
    }

    @Test
    void aWalkSeesWhatItsWorkerHasOpened() {
        Nat.explore(nat -> nat.race.run(() -> nat.one.converse(1, 1), () -> {
            nat.two.converse(2, 2);
            assertThat(nat.two.handles()).isNotEmpty();
        }));
    }

    @Test
    void bothDirectionsGoOnWhileAConnectionIsJudgedAgain() {
        Nat.explore(nat -> {
            int port = nat.one.converse(1, 1);
            nat.engine.port("lan").replace(Acl.denyIn(), SNAT);
            nat.race.run(
                    () -> assertThat(nat.one.converse(1, 1)).isEqualTo(port),
                    () -> assertThat(nat.two.back(1, port))
                            .as(nat.two::lastDrop)
                            .isOne());
            assertThat(nat.ends).isEmpty();
        });
    }

    @Test
    void aNewTranslationLeavesOneConnection() {
        Nat.explore(nat -> {
            nat.one.converse(1, 1);
            nat.engine.port("lan").replace(Acl.denyIn(), SNAT.ports(2000, 2999));
            nat.race.run(() -> nat.one.out(1, 1), () -> nat.two.out(1, 1));
            assertThat(nat.one.converse(1, 1)).isBetween(2000, 2999);
            assertThat(nat.open()).isOne();
        });
    }

    @Test
    void aSuspendedWorkerHoldsUpOneRemovalAtMost() {
        Nat.explore(nat -> {
            CompletableFuture<Integer> first = nat.engine.removeConnections(connection -> true);
            nat.race.run(nat.one::pollAll, () -> {
                nat.two.pollAll();
                Runner.atOnce(() -> {
                    for (int i = 0; i < 2100; i++) { // twice as many as may wait
                        CompletableFuture<Integer> later = nat.engine.removeConnections(connection -> true);
                        nat.two.poll();
                        assertThat(later.getNow(-1)).isZero();
                    }
                });
            });
            nat.one.pollAll();
            assertThat(first).isCompletedWithValue(0);
        });
    }

    @Test
    void workersPuntAndCaptureWithoutWaitingForEachOther() {
        Nat.explore(nat -> {
            nat.engine.port("lan").replace(Decision::punt);
            Capture capture = nat.engine.capture(CaptureFilter.at(Point.INGRESS), () -> 0);
            nat.race.run(() -> nat.one.out(1, 1), () -> nat.two.out(2, 2));
            assertThat(nat.engine.exceptions().poll(packet -> {}, 3)).isEqualTo(2);
            assertThat(List.of(capture.poll(), capture.poll()))
                    .map(packet -> Station.clientOf(packet.bytes()))
                    .containsExactlyInAnyOrder(1, 2);
        });
    }

    @Test
    void closingFreesTheMemoryOnceTheLastCallIsOver() {
        Race.explore(race -> {
            Engine engine = Engine.builder()
                    .maxConnections(1)
                    .maxWorkers(1)
                    .exceptionQueueBytes(1 << 14)
                    .seed(1)
                    .uplink("wan")
                    .port("lan", SNAT.portsPerSource(1))
                    .build();
            var station = new Station(engine);
            CompletableFuture<Integer> removal = engine.removeConnections(connection -> false);
            race.run(patient(engine::close), patient(() -> {
                try {
                    station.converse(1, 1);
                    station.pollAll();
                } catch (IllegalStateException e) {
                    assertThat(e).hasMessage("the engine is closed");
                }
            }));
            assertThat(removal).isDone();
        });
    }
}
