package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Engine;
import io.millrace.ports.Dataplane;
import java.io.IOException;
import java.util.List;

/** A dataplane on every kind of link, run on the caller's thread. All that it sends goes before {@link Departures}. */
final class LinkRig implements AutoCloseable {
    static final List<String> LINKS = List.of("routed", "bare", "bridged", "tunnelled", "wan");

    /** Past every timeout of every-link.yaml. */
    private static final long REST_NANOS = 30_000_000_000L;

    private static final int MAX_ROUNDS = 1000;

    private final List<FencedLink> links = LINKS.stream()
            .map(name -> new FencedLink(name, !name.equals("bare")))
            .toList();
    private final Engine engine;
    private Dataplane dataplane;
    private Departures departures = new Departures();
    private long now;
    private Throwable error;

    LinkRig() throws IOException {
        engine = Samples.engine(PolicyFile.read(Samples.RESOURCES.resolve("every-link.yaml"), "policy"))
                .onError(failure -> error = failure)
                .build();
    }

    FencedLink link(int index) {
        return links.get(index);
    }

    /** Returns whether anything left. */
    boolean receive(FencedLink on, byte[] frame, long pauseNanos) {
        if (dataplane == null) {
            start();
        }
        pass(pauseNanos);
        on.arrive(frame);
        departures.arrived(on, frame);
        boolean sent = work();
        Fence.requireIntact();
        departures.forgetCause();
        return sent;
    }

    /**
     * Leaves nothing for the next input, so that a finding replays. A dataplane never forgets a host that it has asked or
     * answered, and must then be replaced, which costs too much to do every time.
     */
    void rest() {
        if (dataplane == null) {
            return;
        }
        pass(REST_NANOS);
        if (departures.sawDiscovery()) {
            dataplane.close();
            dataplane = null;
        }
        departures = new Departures();
    }

    @Override
    public void close() {
        if (dataplane != null) {
            dataplane.close();
        }
        engine.close();
    }

    private void start() {
        Dataplane.Builder builder = Dataplane.builder(engine).clock(() -> now).onWarning(warning -> {});
        links.forEach(link -> builder.attach(link.name, link));
        dataplane = builder.build();
        pass(0);
        pass(REST_NANOS); // lets both rounds of announcements go by
        departures = new Departures();
    }

    private void pass(long nanos) {
        now += nanos;
        work();
    }

    private boolean work() {
        for (int rounds = 0; runRound() > 0; rounds++) {
            Checks.holds(rounds < MAX_ROUNDS, "the work comes to an end");
        }
        if (error != null) {
            throw new AssertionError("the engine reported an error", error);
        }
        boolean sent = false;
        for (FencedLink link : links) {
            List<byte[]> frames = link.drain();
            departures.check(link, frames);
            sent |= !frames.isEmpty();
        }
        return sent;
    }

    private int runRound() {
        try {
            return dataplane.agents().get(0).doWork();
        } catch (Exception e) {
            throw new AssertionError("the dataplane stopped", e);
        }
    }
}
