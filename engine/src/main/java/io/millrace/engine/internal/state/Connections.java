package io.millrace.engine.internal.state;

import io.millrace.engine.Layer;
import io.millrace.flowtable.internal.Hazards;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * All connections: the memory that workers share. Each has one record, and one flow record a direction, keyed by that
 * direction's identity. So the flow table is also the index of connections, and two entries a connection always do.
 */
public final class Connections {
    /** About what a visit to one connection costs. */
    private static final int STRETCH = 512;

    public final int limit;
    /** Shared with the tables before and after this one. */
    public final Quota open;

    public final Table flows;
    public final BlockPool records;
    public final BlockPool envelopeBlocks;
    /** No later than each live connection's expiry. A record is known to be initialised while its time here is set. */
    public final TimeTree deadlines;

    public final Expendables expendables;

    /** While the engine grows: the table whose connections are moving into this one. */
    public volatile @Nullable Connections predecessor;

    /** Once the engine has begun to outgrow this table. */
    public volatile @Nullable Connections successor;

    private final Arena memory;
    private volatile @Nullable Changes changes;

    /** Made at the first install, since most engines have no controller. */
    private final AtomicReference<@Nullable AtomicReferenceArray<@Nullable Layer>> installed = new AtomicReference<>();

    /** It takes over {@code arena}, which holds nothing else. */
    public Connections(Arena arena, int limit, Quota open, int workers, RandomGenerator random) {
        this.limit = limit;
        this.open = open;
        memory = arena;
        flows = new Table(arena, FlowRecord.LAYOUT, 2 * limit, workers, random);
        int capacity = limit + workers * (Graveyard.capacity(workers * Hazards.PER_THREAD) + 1);
        records = new BlockPool(arena, capacity, ConnectionRecord.BYTES);
        envelopeBlocks = new BlockPool(arena, Math.min(2 * limit, 8192 + limit / 8) + 128, Envelopes.BLOCK_BYTES);
        deadlines = new TimeTree(arena, capacity);
        expendables = new Expendables(arena, capacity);
    }

    /** Only once no worker can reach it. */
    public void free() {
        memory.close();
    }

    /** From now on, changes are marked. */
    public synchronized Changes watch() {
        Changes marks = changes;
        if (marks == null) {
            changes = marks = new Changes(records.capacity);
        }
        return marks;
    }

    public void unwatch() {
        changes = null;
    }

    public void markChanged(int index) {
        Changes marks = changes;
        if (marks != null) {
            marks.mark(index);
        }
    }

    /**
     * The first index at or after this one that may be in use, or {@link TimeTree#NONE}. It reads a bounded stretch of the
     * deadlines themselves, and not their tree, in which a suspended thread can hide one.
     */
    public int nextInUse(int from) {
        int end = records.everUsed();
        int index = from;
        while (index < end && index < from + STRETCH && deadlines.get(index) == TimeTree.NEVER) {
            index++;
        }
        return index < end ? index : TimeTree.NONE;
    }

    /** The connection record of a flow record. */
    public long of(long flow) {
        return records.at(FlowRecord.connection(flow));
    }

    /** The record of one of a connection's flows. */
    public long flow(long connection, boolean reply) {
        return flows.record(ConnectionRecord.flow(connection, reply));
    }

    public int proto(long connection) {
        return Keys.proto(FlowRecord.keyHead(flow(connection, false)));
    }

    public long lastSeen(long connection) {
        return Math.max(FlowRecord.lastSeen(flow(connection, false)), FlowRecord.lastSeen(flow(connection, true)));
    }

    /** Null for other protocols. */
    public @Nullable TcpState tcpState(long connection) {
        return proto(connection) == Wire.TCP ? Tracker.state(ConnectionRecord.tcp(connection)) : null;
    }

    public boolean isClosed(long connection) {
        TcpState state = tcpState(connection);
        return state == TcpState.CLOSED || state == TcpState.RESET;
    }

    /** Whether the tracker has accepted a segment from each end of a TCP connection. */
    public boolean hasSeenBothSides(long connection) {
        return Side.hasSent(FlowRecord.tcpSide(flow(connection, false)))
                && Side.hasSent(FlowRecord.tcpSide(flow(connection, true)));
    }

    /** The layer that a controller gave for a connection. */
    public @Nullable Layer installedLayer(int index) {
        var layers = installed.get();
        return layers == null ? null : layers.get(index);
    }

    public void setInstalledLayer(int index, @Nullable Layer layer) {
        if (layer != null && installed.get() == null) {
            installed.compareAndSet(null, new AtomicReferenceArray<>(records.capacity));
        }
        var layers = installed.get();
        if (layers != null) {
            layers.set(index, layer);
        }
    }
}
