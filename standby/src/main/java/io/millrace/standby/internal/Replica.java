package io.millrace.standby.internal;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.Refusal;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.agrona.collections.Long2LongHashMap;
import org.agrona.collections.LongArrayList;

/**
 * Makes this engine's connections a copy of the peer's.
 *
 * <p>A new copy is written over what the engine has, and only then is the rest swept away. So if the peer dies half way,
 * this side has lost nothing that it had before.
 *
 * <p>An end is sent later than the change that it made room for. So a record that finds its NAT port, its block or its room
 * taken waits, and is tried again at each of the peer's marks.
 */
final class Replica {
    /** About 60 MB of heap. */
    private static final int MAX_WAITING = 1 << 18;

    /** The first mark after a record may be older than it. By the second, every earlier end has come. */
    private static final int MARKS_TO_WAIT = 2;

    private static final int SWEEP_STEP = 8192;
    private static final long NONE = 0;

    private record Waiting(ByteBuffer body, long receivedAt, long dueAtMark) {}

    private final Engine engine;
    private final StateAccess access;
    private final LeftOut leftOut;
    private final ConnectionCodec codec = new ConnectionCodec();
    private final SavedConnection saved = new SavedConnection();

    // These three are indexed by the peer's names. The first gives ours.
    private final Long2LongHashMap names = new Long2LongHashMap(NONE);
    private final Map<Long, Waiting> waiting = new LinkedHashMap<>();
    private final Map<Long, Waiting> overdue = new LinkedHashMap<>();

    /** The indexes of the connections that belong to this copy, until the others have been swept away. */
    private final BitSet copied = new BitSet();

    // For reading ahead.
    private final long[] ourNames = new long[StateAccess.READ_AHEAD];
    private final LongArrayList known = new LongArrayList();
    private final List<SavedConnection> arriving = new ArrayList<>();

    private ConnectionCursor sweep = new ConnectionCursor();
    private long copies;
    private long wants;
    private long marksReached;
    private boolean whole;
    private Object policy;
    private int tableSize;

    Replica(Engine engine, StateAccess access, LeftOut leftOut) {
        this.engine = engine;
        this.access = access;
        this.leftOut = leftOut;
        policy = access.policy();
    }

    void begin() {
        reset();
        wants = ++copies;
        tableSize = engine.maxConnections();
        policy = access.policy();
    }

    /** Stops following. The connections stay. */
    void end(long engineNow) {
        retryWaiting(engineNow, true);
        reset();
    }

    /** The number of the copy that is being taken, or 0. */
    long wants() {
        return wants;
    }

    boolean isWhole() {
        return whole;
    }

    /** Growth has changed the connections' names, or a new policy may take what the last one would not. */
    boolean isOutdated() {
        return tableSize != engine.maxConnections() || (whole && policy != access.policy() && !leftOut.isEmpty());
    }

    void apply(Inbox inbox, long engineNow) {
        for (int i = 0; i < inbox.size(); i++) {
            if (i % StateAccess.READ_AHEAD == 0) {
                readAhead(inbox, i, Math.min(inbox.size(), i + StateAccess.READ_AHEAD));
            }
            long name = inbox.name(i);
            SavedConnection connection = inbox.connection(i);
            dropOlderRecord(name);
            if (connection == null) {
                forget(name);
            } else if (!put(name, connection, engineNow, !hasRoomToWait())) {
                waiting.put(name, new Waiting(inbox.copyOfBody(i), engineNow, marksReached + MARKS_TO_WAIT));
            }
        }
        if (!hasRoomToWait() && !sweep.isDone()) { // what is in the way is left from before this copy
            sweep(Integer.MAX_VALUE);
            retryWaiting(engineNow, false);
        }
    }

    void reachMark(long engineNow) {
        marksReached++;
        if (whole) {
            retryWaiting(engineNow, false);
            retryOverdue(engineNow);
        }
    }

    /** Once everything has come, sweeps on. Returns the work done. */
    int step(long engineNow) {
        if (whole || marksReached == 0) {
            return 0;
        }
        sweep(SWEEP_STEP);
        if (sweep.isDone()) {
            retryWaiting(engineNow, false);
            whole = true;
        }
        return 1;
    }

    private void readAhead(Inbox inbox, int from, int to) {
        known.clear();
        arriving.clear();
        for (int i = from; i < to; i++) {
            ourNames[i - from] = inbox.name(i);
        }
        for (int i = 0; i < to - from; i++) { // a loop of its own, so that the map's misses overlap too
            ourNames[i] = names.get(ourNames[i]);
        }
        for (int i = from; i < to; i++) {
            SavedConnection connection = inbox.connection(i);
            if (ourNames[i - from] != NONE) {
                known.addLong(ourNames[i - from]);
            } else if (connection != null) {
                arriving.add(connection);
            }
        }
        access.readAhead(known, arriving);
    }

    private void reset() {
        wants = marksReached = 0;
        whole = false;
        sweep = new ConnectionCursor();
        names.clear();
        waiting.clear();
        overdue.clear();
        copied.clear();
        leftOut.clear();
    }

    private void sweep(int steps) {
        access.forgetIf(sweep, steps, name -> !copied.get(StateAccess.indexOf(name)));
    }

    private boolean hasRoomToWait() {
        return waiting.size() + overdue.size() < MAX_WAITING;
    }

    private void dropOlderRecord(long name) {
        leftOut.remove(name);
        if (!waiting.isEmpty() || !overdue.isEmpty()) {
            waiting.remove(name);
            overdue.remove(name);
        }
    }

    private void forget(long name) {
        long ours = names.remove(name);
        if (ours != NONE) {
            access.forget(ours);
        }
    }

    /** False if the record should wait, which on its last try it never does. */
    private boolean put(long name, SavedConnection connection, long engineNow, boolean lastTry) {
        connection.tcp.forgetWindows(); // the peer's traffic goes on
        long ours = names.get(name);
        if (ours != NONE && access.update(ours, connection, engineNow)) {
            return true;
        }
        // Records are read from a live table as they are sent, so whatever has this one's addresses here is older.
        StateAccess.Restored restored = access.restore(connection, engineNow, Long.MAX_VALUE);
        forget(name);
        Refusal refusal = restored.refusal();
        if (refusal == null && restored.unchanged() && (lastTry || !restored.outsideBlock())) {
            names.put(name, restored.name());
            copied.set(StateAccess.indexOf(restored.name()));
            return true;
        }
        if (refusal == null) {
            access.forget(restored.name());
            if (restored.unchanged()) {
                return false;
            }
            refusal = Refusal.DENIED; // translated otherwise it is of no use, and could take another's NAT port
        }
        boolean mayPass = refusal == Refusal.NAT_PORT_TAKEN || refusal == Refusal.NO_ROOM || refusal == Refusal.EXISTS;
        if (lastTry || !mayPass) {
            leftOut.add(name, refusal);
        }
        return lastTry || !mayPass;
    }

    private boolean put(long name, Waiting record, long engineNow, boolean lastTry) {
        codec.read(record.body.rewind(), record.receivedAt, saved);
        return put(name, saved, engineNow, lastTry);
    }

    private void retryWaiting(long engineNow, boolean allDue) {
        for (var entry : new ArrayList<>(waiting.entrySet())) {
            long name = entry.getKey();
            Waiting record = entry.getValue();
            boolean due = allDue || marksReached >= record.dueAtMark;
            if (put(name, record, engineNow, due)) {
                waiting.remove(name);
                if (due && !names.containsKey(name)) {
                    overdue.put(name, record);
                }
            }
        }
    }

    /** In turn, and only until one fails, so that what will never fit costs one try a mark. */
    private void retryOverdue(long engineNow) {
        while (!overdue.isEmpty()) {
            long name = overdue.keySet().iterator().next();
            Waiting record = Objects.requireNonNull(overdue.remove(name));
            leftOut.remove(name);
            put(name, record, engineNow, true);
            if (!names.containsKey(name)) {
                overdue.put(name, record);
                return;
            }
        }
    }
}
