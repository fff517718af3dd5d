package io.millrace.fuzz.jazzer;

import io.millrace.engine.Engine;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.Parser;
import io.millrace.parser.Verdict;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** An engine that serves many inputs, since building one takes longer than a hundred of them. */
final class Rig implements AutoCloseable {
    static final String FORWARDED = "to ";

    /** Past every timeout of every-layer.yaml. */
    private static final long REST_NANOS = 30_000_000_000L;

    private static final int MAX_POLLS = 10_000;

    final Engine engine;
    long now;

    private final Worker worker;
    private final Burst burst = new Burst(1);
    private final Burst polled = new Burst();
    private final Parser parser = new Parser();
    private final int guard;
    private Throwable error;

    Rig(Engine.Builder builder, int guard) {
        this.guard = guard;
        engine = builder.onError(failure -> error = failure).build();
        worker = engine.newWorker();
    }

    /** What becomes of the packet. */
    String process(Arrival arrival) {
        now += arrival.pauseNanos();
        burst.from(engine.port(Conversations.PORTS.get(arrival.port() % Conversations.PORTS.size())));
        arrival.addTo(arrival.is(Arrival.BARE_IP) ? burst.link(Link.IP) : burst, guard);
        if (arrival.is(Arrival.EXPLAINED)) {
            Checks.holds(!worker.explain(burst, 0, now).toString().isEmpty(), "an explanation says something");
            Checks.holds(Arrays.equals(arrival.packet(), burst.toArray(0)), "explaining leaves the packet alone");
        }
        worker.process(burst, now);
        Checks.holds(burst.verdict(0) != Verdict.NONE, "every packet gets a verdict");
        String fate = fate(burst, 0);
        Fence.requireIntact();
        requireNoError();
        return fate;
    }

    /** What the engine sends of itself, sorted, since the order of connections that end together is not promised. */
    List<String> poll() {
        List<String> fates = new ArrayList<>();
        for (int polls = 0; worker.poll(polled.clear(), now) > 0 || worker.nextDeadline() <= now; polls++) {
            Checks.holds(polls < MAX_POLLS, "polling comes to an end");
            for (int index = 0; index < polled.size(); index++) {
                fates.add(fate(polled, index));
            }
        }
        engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
        requireNoError();
        fates.sort(null);
        return fates;
    }

    /** Lets time pass until the engine is as new. */
    void rest() {
        for (int round = 0; round < 2; round++) { // a RST that hairpins opens one more connection
            now += REST_NANOS;
            poll();
            // However late the poll, a shaper lets out only one burst, so the rest are followed to their deadlines.
            for (long end = now + REST_NANOS; worker.heldPackets() > 0 && worker.nextDeadline() < end; poll()) {
                now = worker.nextDeadline();
            }
        }
        Checks.same(0, worker.heldPackets(), "the packets held at the end");
        Checks.holds(engine.ports().stream().allMatch(port -> port.connections() == 0), "every connection expires");
    }

    @Override
    public void close() {
        engine.close();
    }

    private String fate(Burst packets, int index) {
        Verdict verdict = packets.verdict(index);
        if (verdict != Verdict.FORWARD) {
            return verdict == Verdict.DROP ? packets.dropReason(index).label() : verdict.name();
        }
        parser.parse(packets);
        Checks.holds(!parser.headers(index).status().isMalformed(), "what is forwarded is well formed");
        return FORWARDED + packets.egress(index) + ": " + HexFormat.of().formatHex(packets.toArray(index));
    }

    private void requireNoError() {
        if (error != null) {
            throw new AssertionError("the engine reported an error", error);
        }
    }
}
