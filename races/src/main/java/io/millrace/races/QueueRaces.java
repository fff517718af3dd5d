package io.millrace.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import io.millrace.engine.Capture;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.engine.Decision;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.conntrack.Sweeps;
import java.util.concurrent.CompletableFuture;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZZ_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The queues between workers and other threads. With two CPUs there are two actors, so the second also reads. */
public final class QueueRaces {
    private QueueRaces() {}

    @JCStressTest
    @State
    @Outcome(id = "true, true", expect = ACCEPTABLE, desc = "Each came whole and in order, or was counted as dropped")
    public static class ExceptionsArriveOrAreCounted {
        private static final Engine ENGINE =
                builder().port("lan", Decision::punt).build();
        private static final Post POST = new Post(ENGINE);

        @Actor
        public void send() {
            POST.send(0);
        }

        @Actor
        public void sendAndRead() {
            POST.send(1);
            read(2);
        }

        @Arbiter
        public void judge(ZZ_Result r) {
            synchronized (POST) {
                read(Integer.MAX_VALUE);
                r.r1 = POST.wasInOrder();
                r.r2 = POST.outstanding() == 0
                        || POST.writeOff(ENGINE.counters().dropped());
            }
        }

        private static void read(int limit) {
            ENGINE.exceptions()
                    .poll(
                            packet -> {
                                byte[] frame = new byte[packet.frame().capacity()];
                                packet.frame().getBytes(0, frame);
                                POST.receive(frame);
                            },
                            limit);
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "true, true", expect = ACCEPTABLE, desc = "Each came whole and in order, or was counted as missed")
    public static class CapturedPacketsArriveOrAreCounted {
        private static final Engine ENGINE =
                builder().port("lan", Decision::drop).build();
        private static final Capture CAPTURE = ENGINE.capture(CaptureFilter.at(CapturedPacket.Point.INGRESS), () -> 0);
        private static final Post POST = new Post(ENGINE);

        @Actor
        public void send() {
            POST.send(0);
        }

        @Actor
        public void sendAndRead() {
            POST.send(1);
            read(1);
        }

        @Arbiter
        public void judge(ZZ_Result r) {
            synchronized (POST) {
                read(Integer.MAX_VALUE);
                r.r1 = POST.wasInOrder();
                r.r2 = POST.outstanding() == 0 || POST.writeOff(CAPTURE.missed());
            }
        }

        private static void read(int limit) {
            for (int count = 0; count < limit; count++) {
                CapturedPacket packet = CAPTURE.poll();
                if (packet == null) {
                    return;
                }
                POST.receive(packet.bytes());
            }
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"true, false", "false, true"},
            expect = ACCEPTABLE,
            desc = "One worker has it")
    public static class OneWorkerTakesAChore {
        private final Sweeps sweeps = new Sweeps();

        public OneWorkerTakesAChore() {
            var unused = sweeps.remove(connection -> true, false);
        }

        @Actor
        public void one(ZZ_Result r) {
            r.r1 = sweeps.takeRemoval() != null;
        }

        @Actor
        public void two(ZZ_Result r) {
            r.r2 = sweeps.takeRemoval() != null;
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "true, true, false", expect = ACCEPTABLE, desc = "Both have failed, and none is left waiting")
    public static class ClosingFailsEveryChore {
        private final Sweeps sweeps = new Sweeps();
        private final CompletableFuture<Integer> taken = sweeps.remove(connection -> true, false);
        private CompletableFuture<Integer> added = new CompletableFuture<>();

        @Actor
        public void workAndAdd() {
            Sweeps.Removal removal = sweeps.takeRemoval();
            if (removal != null) {
                sweeps.putBack(removal);
            }
            added = sweeps.remove(connection -> true, false);
        }

        @Actor
        public void close() {
            sweeps.close();
        }

        @Arbiter
        public void judge(ZZZ_Result r) {
            r.r1 = taken.isCompletedExceptionally();
            r.r2 = added.isCompletedExceptionally();
            r.r3 = sweeps.anyWaiting();
        }
    }

    private static Engine.Builder builder() {
        return Engine.builder()
                .maxConnections(1)
                .maxWorkers(2)
                .exceptionQueueBytes(1 << 14)
                .uplink("wan");
    }
}
