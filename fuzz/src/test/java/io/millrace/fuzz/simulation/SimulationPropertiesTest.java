package io.millrace.fuzz.simulation;

import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.persist.Refusal;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.statistics.Statistics;
import net.jqwik.api.statistics.StatisticsReport;

class SimulationPropertiesTest {
    private static final int STEPS = 25_000;
    /** A run that met none of one of these would prove less than it claims. */
    private static final List<Object> MUST_OCCUR = List.of(
            DropReason.TABLE_FULL,
            DropReason.PORT_LIMIT,
            DropReason.NAT_PORTS_EXHAUSTED,
            DropReason.EXCEPTION_QUEUE_FULL,
            DropReason.CONNECTION_MOVED,
            DropReason.OUT_OF_WINDOW,
            DropReason.NO_BACKEND,
            EndReason.EXPIRED,
            EndReason.REUSED,
            EndReason.RECLAIMED,
            EndReason.EVICTED,
            DropReason.HIDDEN_ADDRESS,
            EndReason.REVOKED,
            EndReason.REMOVED,
            Refusal.DENIED,
            Refusal.NO_ROOM,
            "restored");

    private Dice dice;
    private Simulation simulation;
    private Call[] calls;
    private int serial;
    private long tickNanos;

    @Property(tries = 40)
    @StatisticsReport(StatisticsReport.StatisticsReportMode.OFF)
    void anEngineAgreesWithTheReferenceWhateverHappensToIt(@ForAll Dice given) throws ReflectiveOperationException {
        dice = given;
        try (Simulation started = start()) {
            simulation = started;
            for (int step = 0; step < STEPS && dice.hasSteps(); step++) {
                if (dice.oneIn(16)) {
                    betweenBursts();
                } else {
                    sendPacket();
                }
            }
            simulation.endBurst();
            simulation.finish();
        }
        simulation.seen.forEach(Statistics::collect);
        Statistics.coverage(coverage ->
                MUST_OCCUR.forEach(outcome -> coverage.check(outcome).count(count -> count > 0)));
    }

    private Simulation start() {
        var encoding = new Encoding(dice.oneIn(4), dice.oneIn(6));
        KeyProfile profile = dice.pick(KeyProfile.FIVE_TUPLE, KeyProfile.FULL);
        tickNanos = dice.pick(1L, 1000L, 1_000_000_000L);
        long now = dice.pick(0L, -1000L, 1L << 61, -1L << 61);
        int room = dice.pick(4, 30, 30, 120);
        calls = new Call[dice.pick(8, 60, 150)];
        serial = 0;
        Timeouts timeouts = anyTimeouts();
        List<Rules> rules = new ArrayList<>();
        for (Site site : Site.values()) {
            rules.add(Rules.any(dice, site));
        }
        var builder = Engine.builder().keyProfile(profile).seed(dice.nextInt());
        Dice.tell(() -> "room for %d, %s keys, %s, %s, %s".formatted(room, profile, encoding, text(timeouts), rules));
        return new Simulation(builder, encoding, rules, timeouts, room, now);
    }

    private void sendPacket() {
        int slot = dice.nextInt(calls.length);
        Call call = calls[slot];
        Connection known = call == null ? null : simulation.reference.find(call.request);
        if (call != null && call.isOver() && (known == null || known.isClosed()) && dice.oneIn(2)) {
            call = call.again(dice);
        } else if (call == null || call.isOver() || dice.oneIn(known == null ? 2 : 24)) {
            call = Call.any(dice, serial++);
        }
        calls[slot] = call;
        Packet packet = call.next(dice, known);
        Dice.tell(packet::toString);
        Totals.countPackets(1);
        simulation.send(call, packet);
    }

    private void betweenBursts() {
        int choice = dice.nextInt(1000);
        if (choice < 400) {
            then("end the burst", () -> {});
        } else if (choice < 500) {
            then("change worker", simulation::switchWorker);
        } else if (choice < 800) {
            long nanos = tickNanos * (dice.oneIn(30) ? dice.nextInt(100) : 1);
            then("wait " + nanos + " ns", () -> simulation.pass(nanos));
        } else if (choice < 930) {
            then("poll", simulation::poll);
        } else if (choice < 950) {
            then("read the exception queue", simulation::drainQueue);
        } else if (choice < 975) {
            Rules rules = Rules.any(dice, dice.pick(Site.values()));
            then("reload " + rules, () -> simulation.reload(rules));
        } else if (choice < 985) {
            then("audit", simulation::audit);
        } else {
            service(choice - 985);
        }
    }

    private void service(int choice) {
        if (choice < 4) {
            boolean on = !dice.oneIn(3);
            then("fast path " + (on ? "on" : "off"), () -> simulation.setFastPath(on));
        } else if (choice < 8) {
            int port = Site.FIRST_PORT + dice.nextInt(6);
            then("remove the calls from port " + port, () -> simulation.removeCallsFromPort(port));
        } else if (choice < 11) {
            Timeouts timeouts = anyTimeouts();
            then(text(timeouts), () -> simulation.setTimeouts(timeouts));
        } else if (choice < 13) {
            int more = 1 + dice.nextInt(20);
            then("grow by " + more, () -> simulation.grow(more));
        } else {
            int room = dice.oneIn(2) ? 1 + dice.nextInt(100) : simulation.reference.maxConnections;
            then("restart with room for " + room, () -> simulation.restart(room));
        }
    }

    private void then(String text, Runnable event) {
        Dice.tell(() -> text);
        simulation.endBurst();
        event.run();
    }

    private Timeouts anyTimeouts() {
        return Timeouts.DEFAULT
                .udp(anyTimeout())
                .icmp(anyTimeout())
                .tcpOpening(anyTimeout())
                .tcpEstablished(anyTimeout())
                .tcpClosing(anyTimeout());
    }

    private Duration anyTimeout() {
        return Duration.ofNanos(tickNanos * dice.pick(90, 30, 10, 1));
    }

    private static String text(Timeouts t) {
        return "timeouts " + List.of(t.udp(), t.icmp(), t.tcpOpening(), t.tcpEstablished(), t.tcpClosing());
    }
}
