package io.millrace.engine.internal.conntrack;

import io.millrace.engine.Layer;
import io.millrace.flowtable.internal.Hazards;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.random.RandomGenerator;
import org.agrona.collections.ArrayUtil;
import org.jspecify.annotations.Nullable;

/**
 * The memory that workers share for connections. Each has one record, and one flow record a direction, under that direction's
 * key. So the flow table is also the index of connections. A worker reaches it through its own {@link Connections}.
 */
public final class ConnectionTable {
    public final int limit;
    public final Table flows;
    public final BlockPool records;
    public final BlockPool outerHeaderBlocks;
    public final MacPairs macPairs;

    /** During a resize: the table whose connections are moving into this one. */
    public volatile @Nullable ConnectionTable predecessor;

    /** Once a resize has begun to replace this table. */
    public volatile @Nullable ConnectionTable successor;

    final Extras extras;
    final TimeTree deadlines;
    final Evictable evictable;
    final long firstSerial;

    /** By worker; each touches only its own. */
    final @Nullable Connections[] views;

    private final Arena memory;
    private volatile Changes[] watchers = {};

    /** Made at the first install, since most engines have no controller. */
    private final AtomicReference<@Nullable AtomicReferenceArray<@Nullable Layer>> installed = new AtomicReference<>();

    /** It takes over {@code arena}, which holds nothing else. */
    ConnectionTable(Arena arena, int limit, int workers, long serialBase, RandomGenerator random) {
        this.limit = limit;
        memory = arena;
        flows = new Table(arena, FlowRecord.LAYOUT, 2 * limit, workers, random);
        int capacity = limit + workers * (RetireList.capacity(workers * Hazards.PER_THREAD) + 1);
        records = new BlockPool(arena, capacity, ConnectionRecord.BYTES);
        extras = new Extras(arena, records);
        outerHeaderBlocks = new BlockPool(arena, Math.min(2 * limit, 8192 + limit / 8) + 128, OuterHeaders.BLOCK_BYTES);
        macPairs = new MacPairs(arena);
        deadlines = new TimeTree(arena, capacity);
        evictable = new Evictable(arena, capacity);
        firstSerial = serialBase + random.nextLong(1L << 34);
        views = new Connections[workers];
    }

    /** Only once no worker can reach it. */
    void free() {
        memory.close();
    }

    /** From now on, changes are marked in the result. */
    public synchronized Changes watch() {
        var marks = new Changes(records.capacity);
        watchers = ArrayUtil.add(watchers, marks);
        return marks;
    }

    public synchronized void unwatch(Changes marks) {
        watchers = ArrayUtil.remove(watchers, marks);
    }

    public void markChanged(int index) {
        markChanged(index, null);
    }

    /** For a change that one watcher has made itself, and so knows of. */
    public void markChanged(int index, @Nullable Changes except) {
        for (Changes marks : watchers) {
            if (marks != except) {
                marks.mark(index);
            }
        }
    }

    /** The layer that a controller gave for a connection. */
    public @Nullable Layer installedLayer(int index) {
        var layers = installed.get();
        return layers == null ? null : layers.get(index);
    }

    void setInstalledLayer(int index, @Nullable Layer layer) {
        if (layer != null && installed.get() == null) {
            installed.compareAndSet(null, new AtomicReferenceArray<>(records.capacity));
        }
        var layers = installed.get();
        if (layers != null) {
            layers.set(index, layer);
        }
    }
}
