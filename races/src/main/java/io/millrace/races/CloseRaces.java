package io.millrace.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import io.millrace.engine.Engine;
import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import io.millrace.hash.internal.Arena;
import java.util.function.BooleanSupplier;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LZ_Result;
import org.openjdk.jcstress.infra.results.L_Result;

/** {@code close()} against a thread that is using what it closes. The script runs few of the Whole ones at a time. */
public final class CloseRaces {
    private CloseRaces() {}

    /** A section is closed at the moment that its arena's memory is freed, and so shows when that is. */
    @JCStressTest
    @State
    @Outcome(
            id = {"done, true", "refused, true"},
            expect = ACCEPTABLE,
            desc = "Freed in the end, and not under a thread")
    public static class LastOneOutFrees {
        private final Arena arena = new Arena("arena");
        private final Arena section = arena.section();
        private final Arena.Gate gate = arena.newGate();

        @Actor
        public void use(LZ_Result r) {
            r.r1 = attempt(() -> {
                gate.enter();
                boolean there = !section.isClosed();
                gate.leave();
                return there;
            });
        }

        @Actor
        public void close() {
            arena.close();
        }

        @Arbiter
        public void freed(LZ_Result r) {
            r.r2 = section.isClosed();
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"done", "refused"},
            expect = ACCEPTABLE,
            desc = "The right value, or a clear refusal")
    public static class WholeTable {
        private final FlowTable table = FlowTable.builder(Rows.KEY_BYTES, Rows.VALUE_BYTES)
                .maxFlows(1)
                .maxHandles(1)
                .seed(1)
                .build();
        private final Handle handle = table.newHandle();
        private final Rows rows = new Rows(handle);

        @Actor
        public void use(L_Result r) {
            r.r1 = attempt(() -> {
                try (handle) {
                    return Rows.valueOf(rows.insert(1, 1)) == 1;
                }
            });
        }

        @Actor
        public void close() {
            table.close();
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = {"done", "refused"},
            expect = ACCEPTABLE,
            desc = "A translated packet, or a clear refusal")
    public static class WholeEngine {
        private final Engine engine = Engine.builder()
                .maxConnections(1)
                .maxWorkers(1)
                .exceptionQueueBytes(1 << 14)
                .seed(1)
                .uplink("wan")
                .port("lan", Station.SNAT)
                .build();
        private final Station station = new Station(engine);

        @Actor
        public void use(L_Result r) {
            r.r1 = attempt(() -> station.out(1, 1) != Station.DROPPED);
        }

        @Actor
        public void close() {
            engine.close();
        }
    }

    private static String attempt(BooleanSupplier use) {
        try {
            return use.getAsBoolean() ? "done" : "wrong";
        } catch (IllegalStateException e) {
            return String.valueOf(e.getMessage()).endsWith(" is closed") ? "refused" : e.toString();
        }
    }
}
