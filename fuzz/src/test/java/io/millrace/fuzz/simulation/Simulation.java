package io.millrace.fuzz.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Counters;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.persist.Refusal;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.fuzz.Leftovers;
import io.millrace.fuzz.simulation.Connection.Summary;
import io.millrace.fuzz.simulation.Reference.Ending;
import io.millrace.fuzz.simulation.Reference.Fate;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.policy.Acl;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** An engine and the reference, given the same packets and events. Each method throws where they disagree. */
final class Simulation implements Reference.Choices, AutoCloseable {
    private static final int SLOT_BYTES = 256;

    final Reference reference = new Reference(this);
    /** Every drop reason, end reason and other outcome that there has been. */
    final Set<Object> seen = new HashSet<>();

    private final Engine.Builder builder;
    private final Encoding encoding;
    private final Burst burst = new Burst(Burst.MAX_CAPACITY);
    private final ByteBuffer memory = ByteBuffer.allocateDirect(Burst.MAX_CAPACITY * SLOT_BYTES);
    private final List<Sent> sent = new ArrayList<>();
    private Subject subject;
    private QueueModel queue;
    private int worker;
    private long received;
    private long forwarded;
    private long dropped;
    /** The only packets that these layers make are ICMP errors for want of a NAT port. */
    private long errorsSent;

    private int reclaimsRead;
    /** The packet being compared, as the engine forwarded it; else null. */
    private byte[] output;

    private record Sent(Call call, Packet packet) {}

    Simulation(Engine.Builder builder, Encoding encoding, List<Rules> rules, Timeouts timeouts, int room, long now) {
        this.builder = builder.uplink(Site.UPLINK).exceptionQueueBytes(QueueModel.BYTES);
        this.encoding = encoding;
        rules.forEach(each -> reference.rules.put(each.site(), each));
        reference.timeouts = timeouts;
        reference.maxConnections = room;
        reference.now = now;
        start();
    }

    /** Adds a packet to the burst. One for a stale connection ends it, so that the engine can be asked where that moved. */
    void send(Call call, Packet packet) {
        byte[] frame = encoding.write(packet, packet.tuple());
        int at = burst.size() * SLOT_BYTES;
        burst.from(subject.engine.port(packet.port())).add(memory.put(at, frame), at, frame.length);
        sent.add(new Sent(call, packet));
        Connection known = reference.find(packet.tuple());
        if (burst.isFull() || (known != null && reference.isStale(known))) {
            endBurst();
        }
    }

    void endBurst() {
        reference.unswept = !reference.unreported.isEmpty();
        subject.workers.get(worker).process(burst, reference.now);
        for (int i = 0; i < sent.size(); i++) {
            Packet packet = sent.get(i).packet;
            output = burst.verdict(i) == Verdict.FORWARD ? burst.toArray(i) : null;
            Object outcome = outcomeOf(i);
            try {
                sent.get(i).call.learnFate(packet, compare(packet, outcome));
            } catch (AssertionError e) {
                throw new AssertionError(packet + ", to which the engine said " + outcome + ": " + e.getMessage(), e);
            }
        }
        output = null;
        sent.clear();
        burst.clear();
        matchEnds();
    }

    void switchWorker() {
        worker ^= 1;
    }

    void pass(long nanos) {
        reference.now += nanos;
        reference.expire();
    }

    void poll() {
        errorsSent += subject.settle(worker, reference.now);
        matchEnds();
        if (!reference.unreported.isEmpty()) {
            throw new AssertionError("never reported: " + reference.unreported);
        }
    }

    void drainQueue() {
        queue.drain(subject.engine);
    }

    void reload(Rules rules) {
        reference.rules.put(rules.site(), rules);
        subject.engine.port(rules.site().name()).replace(rules.policy(encoding));
    }

    /** The first poll keeps a longer timeout from reviving a connection, and the second applies a shorter one. */
    void setTimeouts(Timeouts timeouts) {
        poll();
        subject.engine.setTimeouts(timeouts);
        reference.timeouts = timeouts;
        reference.expire();
        poll();
    }

    void setFastPath(boolean on) {
        subject.engine.setFastPath(on);
    }

    void grow(int more) {
        reference.maxConnections += more;
        subject.engine.grow(reference.maxConnections);
        matchEnds();
    }

    void removeCallsFromPort(int port) {
        int before = reference.connections.size();
        reference.endAll(connection -> connection.request.sourcePort() == port, EndReason.REMOVED);
        var removed = subject.engine.removeConnections(
                connection -> connection.client().port() == port);
        poll();
        assertThat(removed).isCompletedWithValue(before - reference.connections.size());
    }

    /** Saves every connection, and restores them into a new engine with this much room. */
    void restart(int room) {
        List<SavedConnection> saved = new ArrayList<>();
        try (var access = StateAccess.of(subject.engine)) {
            var cursor = new ConnectionCursor();
            for (var next = new SavedConnection(); access.next(cursor, next) != 0; next = new SavedConnection()) {
                saved.add(next);
            }
        }
        drainQueue();
        subject.close();
        Map<Tuple, Connection> missing = reference.save();
        reference.unreported.clear();
        reference.unswept = false;
        reference.maxConnections = room;
        start();
        try (var access = StateAccess.of(subject.engine)) {
            for (SavedConnection each : saved) {
                var first = each.request.innermost();
                Tuple request = Subject.tuple(first.proto, first.srcLow, first.srcPort, first.dstLow, first.dstPort);
                Connection live = missing.remove(request);
                Refusal refusal = access.restore(each, reference.now).refusal();
                boolean restored = refusal == null;
                if (restored != (live != null && reference.restore(live))) {
                    throw new AssertionError(request + (restored ? " was restored" : ": " + refusal));
                }
                seen.add(restored ? "restored" : refusal);
                matchEnds();
            }
        }
        assertThat(missing.keySet()).as("connections that were not saved").isEmpty();
    }

    void audit() {
        poll();
        Set<Summary> expected = new HashSet<>();
        reference.connections.values().forEach(connection -> expected.add(connection.summary()));
        for (Summary found : subject.connections(reference.now)) {
            if (!expected.remove(found)) {
                Connection known = reference.connections.get(found.request());
                throw new AssertionError(
                        "the engine has " + found + ", not " + (known == null ? null : known.summary()));
            }
        }
        assertThat(expected).as("connections that the engine lacks").isEmpty();
        Counters counters = subject.engine.counters();
        assertThat(new long[] {counters.received(), counters.sent(), counters.dropped(), counters.errors()})
                .as("received, sent, dropped, errors")
                .isEqualTo(new long[] {received, forwarded + errorsSent, dropped, 0});
        assertThat(errorsSent)
                .isEqualTo(counters.generated())
                .isLessThanOrEqualTo(counters.drops(DropReason.NAT_PORTS_EXHAUSTED));
        for (Site site : Site.values()) {
            assertThat(subject.engine.port(site.name()).connections()).isEqualTo(reference.count(site));
        }
    }

    void finish() throws ReflectiveOperationException {
        audit();
        drainQueue();
        try (var spare = subject.engine.newWorker()) {
            spare.poll(burst, reference.now); // what a restore or a growth ended waits in that worker's slot
        }
        subject.workers.get(1).close();
        Leftovers.assertNoneAfterExpiry(subject.engine, subject.workers.get(0), reference.now);
    }

    @Override
    public Tuple leaving(Tuple request) {
        if (output != null) {
            return encoding.read(output, request.protocol());
        }
        return subject.connections(reference.now).stream()
                .filter(connection -> connection.request().equals(request))
                .findFirst()
                .orElseThrow(() -> new AssertionError("there is no connection " + request))
                .leaving();
    }

    @Override
    public Tuple gaveWay() {
        while (reclaimsRead < subject.reported.size()) {
            Ending ending = subject.reported.get(reclaimsRead++);
            if (ending.why() == EndReason.RECLAIMED || ending.why() == EndReason.EVICTED) {
                return ending.connection().request();
            }
        }
        throw new AssertionError("no connection made room");
    }

    @Override
    public void close() {
        subject.close();
    }

    private void start() {
        subject = new Subject(builder.maxConnections(reference.maxConnections).timeouts(reference.timeouts));
        subject.engine.replacePorts(reference.rules.values().stream()
                .map(rules -> rules.policy(encoding))
                .toList());
        queue = new QueueModel();
        received = forwarded = dropped = errorsSent = 0;
    }

    private Object outcomeOf(int index) {
        return switch (burst.verdict(index)) {
            case FORWARD -> subject.engine.port(burst.egress(index)).name();
            case DROP -> burst.dropReason(index);
            case PUNT -> Acl.Action.PUNT;
            default -> burst.verdict(index);
        };
    }

    /** Returns the ends with which it was delivered, or null. */
    private Tuple compare(Packet packet, Object outcome) {
        Fate fate = reference.process(packet);
        boolean queueFull = fate.outcome() == Acl.Action.PUNT && outcome == DropReason.EXCEPTION_QUEUE_FULL;
        if (!queueFull && !outcome.equals(fate.outcome())) {
            throw new AssertionError("expected " + fate.outcome());
        }
        if (fate.outcome() == Acl.Action.PUNT) {
            queue.offerPunt(encoding.write(packet, packet.tuple()), !queueFull);
        } else if (output != null) {
            if (!Arrays.equals(output, encoding.write(packet, fate.leavesAs()))) {
                throw new AssertionError("expected " + fate.leavesAs() + ", not "
                        + HexFormat.of().formatHex(output));
            }
            if (packet.has(Packet.SYN | Packet.FIN | Packet.RST)) {
                queue.offerCopy();
            }
        }
        seen.add(outcome);
        received++;
        forwarded += output != null ? 1 : 0;
        dropped += outcome instanceof DropReason ? 1 : 0;
        return fate.leavesAs();
    }

    /** Only an expiry may be reported late. */
    private void matchEnds() {
        for (Ending ending : subject.reported) {
            if (!reference.unreported.remove(ending)) {
                throw new AssertionError("the engine reports " + ending + ", and owes " + reference.unreported);
            }
            seen.add(ending.why());
        }
        subject.reported.clear();
        reclaimsRead = 0;
        for (Ending owed : reference.unreported) {
            if (owed.why() != EndReason.EXPIRED) {
                throw new AssertionError("not reported: " + owed);
            }
        }
    }
}
