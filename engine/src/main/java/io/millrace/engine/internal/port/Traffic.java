package io.millrace.engine.internal.port;

import io.millrace.parser.DropReason;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** A port's packets, bytes and drops. Each worker has a row that it alone writes, made when it first meets the port. */
@SuppressWarnings("EnumOrdinal")
public final class Traffic {
    /** A cache line, so that no other worker's data shares the busiest counters'. */
    private static final int PAD = 8;

    private static final int RECEIVED = PAD;
    private static final int SENT = RECEIVED + 2;
    private static final int DROPS = SENT + 2;
    private static final int COLUMNS = DROPS + DropReason.values().length;
    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(long[].class);

    /** A reader that races with a row's making sees no row, or zeros. */
    private final long[] @Nullable [] rows;

    Traffic(int workers) {
        rows = new long[workers][];
    }

    public void receive(int worker, int packets, long bytes) {
        add(row(worker), RECEIVED, packets, bytes);
    }

    public void send(int worker, int packets, long bytes) {
        add(row(worker), SENT, packets, bytes);
    }

    public void drop(int worker, DropReason reason) {
        long[] row = row(worker);
        ELEMENT.setOpaque(row, DROPS + reason.ordinal(), row[DROPS + reason.ordinal()] + 1);
    }

    public long packets(boolean sent) {
        return sum(sent ? SENT : RECEIVED);
    }

    public long bytes(boolean sent) {
        return sum((sent ? SENT : RECEIVED) + 1);
    }

    public long drops(DropReason reason) {
        return sum(DROPS + reason.ordinal());
    }

    private long[] row(int worker) {
        long[] row = rows[worker];
        if (row == null) {
            row = new long[COLUMNS];
            rows[worker] = row;
        }
        return row;
    }

    private static void add(long[] row, int column, int packets, long bytes) {
        ELEMENT.setOpaque(row, column, row[column] + packets);
        ELEMENT.setOpaque(row, column + 1, row[column + 1] + bytes);
    }

    private long sum(int column) {
        long sum = 0;
        for (long[] row : rows) {
            sum += row == null ? 0 : (long) ELEMENT.getOpaque(row, column);
        }
        return sum;
    }
}
