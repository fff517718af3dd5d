package io.millrace.engine.internal.worker;

import io.millrace.engine.Port;
import io.millrace.engine.internal.Core;
import io.millrace.flowtable.internal.ThreadSlots;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** An engine's pipelines: one for each worker that is open, and those that closed workers left. */
public final class Crew {
    private final Core core;
    private final List<Tally> tallies = new CopyOnWriteArrayList<>();
    private final ThreadSlots<Pipeline> pipelines;

    public Crew(Core core) {
        this.core = core;
        pipelines = new ThreadSlots<>(core.settings.maxWorkers(), "maxWorkers", thread -> {
            Lane lane = new Lane(core, thread);
            tallies.add(lane.tally);
            return new Pipeline(lane);
        });
    }

    public Pipeline hire() {
        if (core.arena.isClosed()) {
            throw new IllegalStateException("the engine is closed");
        }
        return pipelines.take();
    }

    public void dismiss(Pipeline pipeline) {
        pipeline.reset();
        pipelines.giveBack(pipeline);
    }

    public Port port(int id) {
        return core.ports.require(id);
    }

    public Tally totals() {
        Tally sum = new Tally();
        tallies.forEach(sum::addAll);
        return sum;
    }
}
