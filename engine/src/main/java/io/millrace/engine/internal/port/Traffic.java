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

    public static long[] newRow() {
        return new long[COLUMNS];
    }

    // The writes are plain, since an opaque one makes the JIT compiler read everything around it again. A call ends
    // with a fence.

    public static void receive(long[] row, int packets, long bytes) {
        row[RECEIVED] += packets;
        row[RECEIVED + 1] += bytes;
    }

    public static void send(long[] row, int packets, long bytes) {
        row[SENT + 1] += bytes;
        row[SENT] += packets;
    }

    public static void drop(long[] row, DropReason reason) {
        row[DROPS + reason.ordinal()]++;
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

    public long[] row(int worker) {
        long[] row = rows[worker];
        if (row == null) {
            row = newRow();
            rows[worker] = row;
        }
        return row;
    }

    private long sum(int column) {
        long sum = 0;
        for (long[] row : rows) {
            sum += row == null ? 0 : (long) ELEMENT.getOpaque(row, column);
        }
        return sum;
    }
}
