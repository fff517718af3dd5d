package io.millrace.policy.internal.qos;

import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Holder;
import io.millrace.engine.internal.plan.Services;
import io.millrace.vm.internal.Interpreter;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What one engine keeps for its meters and shapers. A worker's share is made when it first needs it. */
final class Qos implements Services.PerPort {
    private static final Services.Kind<Qos> KIND = Qos::new;

    final Services services;
    final Bindings bindings = new Bindings(this);
    final Holder.Kind<ShapedPackets> shapedPackets;

    private final AtomicLong lastAccount = new AtomicLong();
    private final @Nullable Interpreter[] interpreters;

    private Qos(Services services) {
        this.services = services;
        shapedPackets = worker -> new ShapedPackets(services, worker);
        interpreters = new Interpreter[services.maxWorkers];
    }

    static Qos of(Judgement judgement) {
        return judgement.services().get(KIND);
    }

    @Override
    public void forget(BitSet portIds) {
        portIds.stream().forEach(bindings::forget);
    }

    long nextAccountId() {
        return lastAccount.incrementAndGet();
    }

    Interpreter interpreter(int worker) {
        Interpreter interpreter = interpreters[worker];
        if (interpreter == null) {
            interpreter = new Interpreter();
            interpreters[worker] = interpreter;
        }
        return interpreter;
    }
}
