package io.millrace.bench.race;

import io.millrace.tcp.TcpState;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/**
 * {@code bench/race WORKLOAD OPEN_CONNECTIONS [SECONDS]}. The two sides take short turns on one thread, so that a change
 * in the machine's speed cancels out of their ratio.
 */
public final class Race {
    private static final int REFERENCE = 0;
    private static final int MILLRACE = 1;

    /** What the table of {@code connections} holds beside those that stay open. */
    private static final int ROOM_FOR_PASSING = 1 << 18;

    private static final int PACKETS_PER_CONNECTION = 6;
    /** The traffic opens connections 32 at a time on each of 32 ports. */
    private static final int COHORT = 1024;

    private static final int TCP = 6;
    private static final long NANOS_PER_PACKET = 100;
    private static final long TURN_NANOS = 60_000_000;
    private static final long COMPILER_REST_NANOS = 2_000_000_000L;
    private static final long COMPILER_NOISE_MILLIS = 20;
    private static final long WARM_UP_LIMIT_NANOS = 60_000_000_000L;
    /** Leaves out the reference's turns, for a profiler. The ratio then means nothing. */
    private static final boolean ALONE = Boolean.getBoolean("race.alone");

    private final Workload workload;
    private final int connections;
    private final Embedder millrace;
    private final long[] clocks = new long[2];
    private final long[] sent = new long[2];

    /** Each side's millions of packets a second. */
    private record Turns(double reference, double millrace) {
        double ratio() {
            return millrace / reference;
        }
    }

    @SuppressWarnings("EnumOrdinal") // race.h numbers the workloads alike
    private Race(Workload workload, int connections) {
        this.workload = workload;
        this.connections = connections;
        int room = connections + (workload == Workload.CONNECTIONS ? ROOM_FOR_PASSING : 0);
        millrace = new Embedder(workload.policies(), room, Traffic.open(workload.ordinal(), connections, room));
    }

    public static void main(String[] args) {
        List<String> names =
                Arrays.stream(Workload.values()).map(Workload::label).toList();
        if (args.length < 2
                || args.length > 3
                || !names.contains(args[0])
                || !args[1].matches("[1-9]\\d{0,7}")
                || Integer.parseInt(args[1]) % COHORT != 0
                || (args.length == 3 && !args[2].matches("\\d{1,5}(\\.\\d+)?"))) {
            System.err.printf(
                    "usage: bench/race %s OPEN_CONNECTIONS [SECONDS]%nThe connections are a multiple of %d.%n",
                    String.join("|", names), COHORT);
            System.exit(2);
        }
        System.load(System.getProperty("race.library"));
        var race = new Race(Workload.valueOf(args[0].toUpperCase(Locale.ROOT)), Integer.parseInt(args[1]));
        race.open();
        race.warmUp();
        List<Turns> turns = race.run(args.length == 3 ? Double.parseDouble(args[2]) : 8);
        race.requireTracked();
        race.report(turns);
    }

    private void open() {
        for (int side = REFERENCE; side <= MILLRACE; side++) {
            while (round(side, Traffic.OPEN) > 0) {}
        }
    }

    /** Until the tables are full of closed connections, if there are any, and the JIT compiler has rested. */
    private void warmUp() {
        for (int side = REFERENCE; side <= MILLRACE; side++) {
            for (long until = sent[side] + 2L * PACKETS_PER_CONNECTION * ROOM_FOR_PASSING; sent[side] < until; ) {
                round(side, Traffic.RUN);
            }
        }
        var compiler = ManagementFactory.getCompilationMXBean();
        long began = System.nanoTime();
        long busyAt = began;
        long compiledMillis = 0;
        for (long now = began;
                now - busyAt < COMPILER_REST_NANOS && now - began < WARM_UP_LIMIT_NANOS;
                now = System.nanoTime()) {
            turn(MILLRACE);
            if (compiler.getTotalCompilationTime() > compiledMillis + COMPILER_NOISE_MILLIS) {
                compiledMillis = compiler.getTotalCompilationTime();
                busyAt = now;
            }
        }
    }

    private List<Turns> run(double seconds) {
        List<Turns> turns = new ArrayList<>();
        long end = System.nanoTime() + (long) (seconds * 1e9);
        do {
            turns.add(new Turns(ALONE ? 1 : turn(REFERENCE), turn(MILLRACE)));
        } while (System.nanoTime() < end);
        return turns;
    }

    /** Millions of packets a second. The first quarter of a turn refills the caches, and is not counted. */
    private double turn(int side) {
        for (long end = System.nanoTime() + TURN_NANOS / 4; System.nanoTime() < end; ) {
            round(side, Traffic.RUN);
        }
        long before = sent[side];
        long nanos = 0;
        for (long end = System.nanoTime() + TURN_NANOS * 3 / 4; System.nanoTime() < end; ) {
            nanos += round(side, Traffic.RUN);
        }
        return (sent[side] - before) * 1e3 / nanos;
    }

    /** Returns the dataplane's time, without that of writing and checking the packets; 0 if there were none. */
    private long round(int side, int phase) {
        int count = Traffic.send(side, phase);
        sent[side] += count;
        clocks[side] += count * NANOS_PER_PACKET;
        long now = clocks[side];
        long began = System.nanoTime();
        if (side == REFERENCE) {
            Reference.forward(now);
        } else {
            millrace.forward(count, now);
        }
        long nanos = System.nanoTime() - began;
        Traffic.check(side);
        return count == 0 ? 0 : nanos;
    }

    /** Both sides must know every sequence number well enough to tell an exact RST, and Millrace must have counted. */
    private void requireTracked() {
        round(REFERENCE, Traffic.RESET);
        round(MILLRACE, Traffic.RESET);
        require(Reference.resets() == Traffic.EXACT_RESETS, "the reference lost track of TCP");
        long resets = millrace.sumOverConnections(c -> c.protocol() == TCP && c.tcpState() == TcpState.RESET ? 1 : 0);
        require(resets == Traffic.EXACT_RESETS, resets + " connections were reset, not " + Traffic.EXACT_RESETS);
        if (workload != Workload.CONNECTIONS) { // where those that ended took their counts with them
            long counted = millrace.sumOverConnections(c -> c.clientPackets() + c.serverPackets());
            require(counted == sent[MILLRACE], "it counted " + counted + " packets of " + sent[MILLRACE]);
        }
    }

    private void report(List<Turns> turns) {
        boolean whole = workload == Workload.CONNECTIONS;
        double packetsPerUnit = whole ? PACKETS_PER_CONNECTION : 1;
        System.out.printf(
                Locale.ROOT,
                "%s, %d open: DPDK %.2f, Millrace %.2f million %s a second; ratio (quartiles %.2f, %.2f) %.3f%n",
                workload.label(),
                connections,
                quantile(turns, Turns::reference, 0.5) / packetsPerUnit,
                quantile(turns, Turns::millrace, 0.5) / packetsPerUnit,
                whole ? "connections" : "packets",
                quantile(turns, Turns::ratio, 0.25),
                quantile(turns, Turns::ratio, 0.75),
                quantile(turns, Turns::ratio, 0.5));
    }

    private static double quantile(List<Turns> turns, ToDoubleFunction<Turns> figure, double share) {
        return turns.stream().mapToDouble(figure).sorted().toArray()[(int) (turns.size() * share)];
    }

    private static void require(boolean condition, String failure) {
        if (!condition) {
            throw new IllegalStateException("the run is void: " + failure);
        }
    }
}
