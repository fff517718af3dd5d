package io.millrace.policy.internal.balance;

import io.millrace.engine.Decision;
import io.millrace.engine.Metric;
import io.millrace.engine.Step;
import io.millrace.policy.internal.Hashes;
import io.millrace.policy.internal.Observer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The counters of a balancer's backends, in a hash table whose rows are a cache line long.
 *
 * <pre>
 *  a row:  | key | connections | packets in | bytes in | packets out | bytes out | | |
 *  a key:  | the service's hash (32) | the backend's hash (32), or 0 |
 * </pre>
 *
 * <p>A connection has its key as an operand. It is a hash and not a row's number, because a connection whose operands
 * change at a reload has to move. A service's own row counts for the backends that it lists no more.
 *
 * <p>A small table has several copies, so that workers do not all write the same few lines.
 */
public final class Tallies {
    /** In is from the clients. Bytes are IP bytes, before any wrapping. */
    record Totals(long connections, long packetsIn, long bytesIn, long packetsOut, long bytesOut) {
        boolean isZero() {
            return (connections | packetsIn | packetsOut) == 0;
        }

        Totals plus(Totals other) {
            return new Totals(
                    connections + other.connections,
                    packetsIn + other.packetsIn,
                    bytesIn + other.bytesIn,
                    packetsOut + other.packetsOut,
                    bytesOut + other.bytesOut);
        }

        /** {@code of} is "service" or "backend". */
        void report(List<Metric> metrics, String of, String... keysAndValues) {
            Map<String, String> labels = new LinkedHashMap<>();
            for (int i = 0; i < keysAndValues.length; i += 2) {
                labels.put(keysAndValues[i], keysAndValues[i + 1]);
            }
            metrics.add(counter(of + "_connections", "Connections opened to a " + of, labels, connections));
            for (boolean in : new boolean[] {true, false}) {
                labels.put("direction", in ? "in" : "out");
                String whose = " from a " + of + "'s clients (in), and to them (out)";
                metrics.add(counter(of + "_packets", "Packets" + whose, labels, in ? packetsIn : packetsOut));
                metrics.add(counter(of + "_bytes", "IP bytes" + whose, labels, in ? bytesIn : bytesOut));
            }
        }

        private static Metric counter(String name, String help, Map<String, String> labels, long value) {
            return new Metric(name, Metric.Kind.COUNTER, help, labels, value);
        }
    }

    private static final int CONNECTIONS = 1;
    private static final int IN = 2;
    private static final int OUT = 4;
    private static final int ROW_WORDS = 8;

    private static final long SERVICE = -1L << Integer.SIZE;
    private static final int MAX_COPIES = 8;
    private static final int MAX_COPIED_ROWS = 4096;

    private final int rows;
    private final int copies;
    private final AtomicLongArray words;
    private final Step counting = Step.calling(new Counting(IN), new Counting(OUT));

    Tallies(int keys) {
        rows = Integer.highestOneBit(3 * keys + 1);
        copies = Math.max(1, Math.min(MAX_COPIES, MAX_COPIED_ROWS / rows));
        words = new AtomicLongArray(copies * rows * ROW_WORDS);
    }

    /** Counts an inbound connection, and both directions' packets. */
    public void count(Decision decision, long key) {
        if (decision.makesConnection()) {
            decision.operands().putLong(key).putLong(key).run(counting);
        }
    }

    static long backendKey(long serviceKey, long hash) {
        return serviceKey | hash >>> Integer.SIZE | 1;
    }

    /** Returns its key. */
    long addService(long hash) {
        long key = hash & SERVICE;
        while (key == 0 || !add(key)) {
            key -= SERVICE;
        }
        return key;
    }

    /** Returns its key. */
    long addBackend(long serviceKey, long hash) {
        return add(backendKey(serviceKey, hash))
                ? backendKey(serviceKey, hash)
                : addBackend(serviceKey, Hashes.mix(hash + 1));
    }

    Totals read(long key) {
        int row = rowOf(0, key);
        return new Totals(sum(row + CONNECTIONS), sum(row + IN), sum(row + IN + 1), sum(row + OUT), sum(row + OUT + 1));
    }

    private long sum(int word) {
        long sum = 0;
        for (int copy = 0; copy < copies; copy++) {
            sum += words.get(copy * rows * ROW_WORDS + word);
        }
        return sum;
    }

    /** False if the key is taken. */
    private boolean add(long key) {
        if (words.getPlain(rowOf(0, key)) == key) {
            return false;
        }
        for (int copy = 0; copy < copies; copy++) {
            words.setPlain(rowOf(copy, key), key);
        }
        return true;
    }

    /** The first word of a key's row, or else of the empty row where it would go. */
    private int rowOf(int copy, long key) {
        for (int row = (int) (key ^ key >>> Integer.SIZE) >>> 1; ; row++) {
            int at = (copy * rows + (row & rows - 1)) * ROW_WORDS;
            long found = words.getPlain(at);
            if (found == key || found == 0) {
                return at;
            }
        }
    }

    private int rowToCount(int worker, long key) {
        int row = rowOf(worker & copies - 1, key);
        return words.getPlain(row) == key ? row : rowOf(worker & copies - 1, key & SERVICE);
    }

    private final class Counting implements Observer {
        /** Where its direction's packets are in a row. Its bytes follow. */
        private final int packets;

        Counting(int packets) {
            this.packets = packets;
        }

        @Override
        public boolean tryConform(PacketInfo packet) {
            int row = rowToCount(packet.worker(), packet.key());
            words.getAndIncrement(row + packets);
            words.getAndAdd(row + packets + 1, packet.ipBytes());
            return true;
        }

        @Override
        public void onOpen(long key) {
            words.getAndIncrement(rowToCount(0, key) + CONNECTIONS);
        }

        @Override
        public boolean takesKey() {
            return true;
        }
    }
}
