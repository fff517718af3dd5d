package io.millrace.bench;

import static io.millrace.bench.Crowd.ROUND_TRIP_TICKS;
import static io.millrace.bench.Crowd.TICKS_PER_SECOND;

import io.millrace.bench.Crowd.Newcomers;
import io.millrace.bench.Crowd.Regulars;
import io.millrace.bench.Crowd.Spoofers;
import io.millrace.engine.Address;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.policy.Balancer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * {@code bench/run syn-flood [SECONDS]}: spoofed SYNs against a balancer, while real clients connect and established
 * connections talk.
 *
 * <p>The clock is simulated, so the engine meets the whole flood on any machine. By the real clock a slow engine would
 * meet a smaller one, and each half-open connection would last longer. The real time that it took is reported beside.
 */
final class SynFlood implements AutoCloseable {
    private static final int SYNS_PER_SECOND = 1_000_000;
    private static final int DEFAULT_SECONDS = 20;
    private static final double CONNECTED_TARGET_PERCENT = 99;

    private final Engine engine;
    private final Worker worker;
    private final Lane inbound;
    private final Lane outbound;
    private final Burst polled = new Burst();
    private final int synsPerTick;
    private long evictions;
    private long pollNanos;

    /**
     * @param clients those that began once the flood had sent a table's worth of SYNs, since earlier ones find room
     * @param reopened connections that the engine forgot, and then took up again from a later packet
     * @param wallRate spoofed SYNs a real second, with the writing and checking of all frames
     * @param engineRate the same, in the engine's time alone
     */
    record Result(
            int clients,
            int connected,
            long establishedPackets,
            long establishedLost,
            long evictions,
            long reopened,
            double wallRate,
            double engineRate) {
        double connectedPercent() {
            return 100.0 * connected / clients;
        }

        List<String> misses() {
            List<String> misses = new ArrayList<>();
            if (connectedPercent() < CONNECTED_TARGET_PERCENT) {
                misses.add("only %d of %d real clients connected".formatted(connected, clients));
            }
            if (establishedLost > 0) {
                misses.add(
                        "established connections lost %d of %d packets".formatted(establishedLost, establishedPackets));
            }
            return misses;
        }
    }

    SynFlood(Engine.Builder builder, int synsPerSecond) {
        engine = builder.uplink("wan")
                .port("servers", balancer())
                .onConnectionEnd((connection, reason) -> evictions += reason == EndReason.EVICTED ? 1 : 0)
                .build();
        worker = engine.newWorker();
        Port wan = engine.port("wan");
        Port servers = engine.port("servers");
        inbound = new Lane(worker, wan, servers, true);
        outbound = new Lane(worker, servers, wan, false);
        synsPerTick = synsPerSecond / TICKS_PER_SECOND;
    }

    public static void main(String[] args) {
        Locale.setDefault(Locale.ROOT);
        if (args.length > 1 || (args.length == 1 && !args[0].matches("[2-9]|[1-9]\\d{1,3}"))) {
            System.err.println("usage: bench/run syn-flood [SECONDS], from 2 to 9999");
            System.exit(2);
        }
        Result result;
        try (var flood = new SynFlood(Engine.builder(), SYNS_PER_SECOND)) {
            result = flood.run(args.length == 1 ? Integer.parseInt(args[0]) : DEFAULT_SECONDS);
        }
        System.out.printf(
                "The clock was simulated. One core %s up with %,d spoofed SYNs a second.%n",
                result.engineRate >= SYNS_PER_SECOND ? "keeps" : "does not keep", SYNS_PER_SECOND);
        System.out.printf(
                "clients %d connected-percent %.3f established-packets %d established-lost %d evictions %d reopened %d"
                        + " wall-rate %.2f engine-rate %.2f%n",
                result.clients,
                result.connectedPercent(),
                result.establishedPackets,
                result.establishedLost,
                result.evictions,
                result.reopened,
                result.wallRate / 1e6,
                result.engineRate / 1e6);
        result.misses().forEach(miss -> System.err.println("missed: " + miss));
        System.exit(result.misses().isEmpty() ? 0 : 1);
    }

    /** A hundredth of the table is busy throughout. A tenth is idle from its handshake until the flood is over. */
    Result run(int seconds) {
        var busy = new Regulars(engine.maxConnections() / 100, 10_000);
        var idle = new Regulars(engine.maxConnections() / 10, 20_000);
        busy.establish(inbound, outbound);
        idle.establish(inbound, outbound);
        var newcomers = new Newcomers(engine.maxConnections() / synsPerTick);

        int ticks = seconds * TICKS_PER_SECOND;
        long engineBefore = engineNanos();
        long began = System.nanoTime();
        play(0, ticks, new Spoofers(synsPerTick), newcomers, busy);
        double wallSeconds = (System.nanoTime() - began) / 1e9;
        double engineSeconds = (engineNanos() - engineBefore) / 1e9;
        // One tick more than a round trip, for the last clients' answers.
        play(ticks, ticks + ROUND_TRIP_TICKS + 1, busy, idle);

        Workload.require(newcomers.tried > 0, "the flood ended before it had filled the table");
        double syns = (double) ticks * synsPerTick;
        return new Result(
                newcomers.tried,
                newcomers.connected,
                busy.sent + idle.sent,
                busy.lost() + idle.lost(),
                evictions,
                engine.counters().connectionsCreated() - inbound.opened,
                syns / wallSeconds,
                syns / engineSeconds);
    }

    Port servers() {
        return engine.port("servers");
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }

    static Balancer balancer() {
        return Balancer.tcp(
                Address.ipv4(Call.VIP) + ":" + Call.VIP_PORT,
                IntStream.range(0, Call.BACKENDS)
                        .mapToObj(i -> Address.ipv4(Call.FIRST_BACKEND + i) + ":" + Call.BACKEND_PORT)
                        .toArray(String[]::new));
    }

    private void play(int firstTick, int endTick, Crowd... crowds) {
        for (int tick = firstTick; tick < endTick; tick++) {
            long now = tick * Crowd.TICK_NANOS;
            inbound.setTime(now);
            for (Crowd crowd : crowds) {
                crowd.clientsSend(inbound, tick);
            }
            inbound.flush();
            outbound.setTime(now);
            for (Crowd crowd : crowds) {
                crowd.backendsSend(outbound, tick);
            }
            outbound.flush();
            poll(now);
        }
    }

    private void poll(long nowNanos) {
        long began = System.nanoTime();
        worker.poll(polled.clear(), nowNanos);
        engine.exceptions().poll(copy -> {}, Integer.MAX_VALUE);
        pollNanos += System.nanoTime() - began;
    }

    private long engineNanos() {
        return inbound.engineNanos + outbound.engineNanos + pollNanos;
    }
}
