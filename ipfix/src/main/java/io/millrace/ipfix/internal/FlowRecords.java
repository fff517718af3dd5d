package io.millrace.ipfix.internal;

import io.millrace.engine.internal.export.ConnectionCopy;

/**
 * Turns a connection's totals into a record of deltas for each direction. The baseline is what the {@link Ledger} has,
 * or without an entry what the connection had when it was restored, which for a new one is nothing.
 */
final class FlowRecords {
    private final Ledger ledger;
    private final MessageWriter writer;
    private final Timebase timebase;
    private final DataRecord record = new DataRecord();
    private long activeSince = Long.MIN_VALUE;

    FlowRecords(Ledger ledger, MessageWriter writer, Timebase timebase) {
        this.ledger = ledger;
        this.writer = writer;
        this.timebase = timebase;
    }

    /** Notes when this engine began to forward, which is when a restored connection's first record starts. */
    void beginAt(long nanos) {
        activeSince = nanos;
    }

    /** Reports the directions that have had packets since their last record. */
    void reportProgress(ConnectionCopy connection) {
        int entry = entryOf(connection);
        boolean client = hasProgressed(connection, entry, true);
        boolean server = hasProgressed(connection, entry, false);
        if (client) {
            write(connection, entry, true, Event.ACTIVE_TIMEOUT);
        }
        if (server) {
            write(connection, entry, false, Event.ACTIVE_TIMEOUT);
        }
        if (client || server) {
            settle(connection, entry, client, server);
        }
    }

    /** Reports each direction that has ever had a packet. One with nothing new still tells why it ended. */
    void reportEnd(ConnectionCopy connection, Event end) {
        int entry = entryOf(connection);
        if (connection.packets(true) > 0) {
            write(connection, entry, true, end);
        }
        if (connection.packets(false) > 0) {
            write(connection, entry, false, end);
        }
        if (end == Event.MOVED) {
            settle(connection, entry, true, true);
        } else {
            ledger.remove(connection.id());
        }
    }

    /** Takes a connection's present counts as its baseline, with no record. */
    void skip(ConnectionCopy connection) {
        int entry = entryOf(connection);
        if (hasProgressed(connection, entry, true) || hasProgressed(connection, entry, false)) {
            settle(connection, entry, true, true);
        }
    }

    private int entryOf(ConnectionCopy connection) {
        return ledger.find(connection.id(), connection.timesRestored());
    }

    /** Under traffic, one count can be read before a packet and the other after. The odd one waits for the next record. */
    private boolean hasProgressed(ConnectionCopy connection, int entry, boolean client) {
        return newPackets(connection, entry, client) > 0 && newOctets(connection, entry, client) > 0;
    }

    private void write(ConnectionCopy connection, int entry, boolean client, Event event) {
        record.setDirection(connection, client);
        record.packets = newPackets(connection, entry, client);
        record.octets = newOctets(connection, entry, client);
        record.startMillis = timebase.epochMillis(Math.min(start(connection, entry), connection.lastSeenNanos()));
        record.timeMillis = timebase.epochMillis(connection.lastSeenNanos());
        record.endReason = event.flowEndReason;
        writer.add(Template.ofFlow(record), record);
    }

    /** Moves the baseline of the chosen directions up to their present counts. */
    private void settle(ConnectionCopy connection, int found, boolean client, boolean server) {
        int entry = found;
        if (entry == Ledger.NONE) {
            entry = ledger.add(connection.id(), connection.timesRestored());
            ledger.setCounts(entry, true, connection.restoredPackets(true), connection.restoredIpBytes(true));
            ledger.setCounts(entry, false, connection.restoredPackets(false), connection.restoredIpBytes(false));
        }
        if (client) {
            raise(connection, entry, true);
        }
        if (server) {
            raise(connection, entry, false);
        }
        ledger.setLastSeenNanos(entry, connection.lastSeenNanos());
    }

    /** A baseline never falls, since a copy from the queue may be older than one that a walk has seen. */
    private void raise(ConnectionCopy connection, int entry, boolean client) {
        ledger.setCounts(
                entry,
                client,
                Math.max(ledger.packets(entry, client), connection.packets(client)),
                Math.max(ledger.octets(entry, client), connection.ipBytes(client)));
    }

    private long newPackets(ConnectionCopy connection, int entry, boolean client) {
        long reported = entry == Ledger.NONE ? connection.restoredPackets(client) : ledger.packets(entry, client);
        return Math.max(0, connection.packets(client) - reported);
    }

    private long newOctets(ConnectionCopy connection, int entry, boolean client) {
        long reported = entry == Ledger.NONE ? connection.restoredIpBytes(client) : ledger.octets(entry, client);
        return Math.max(0, connection.ipBytes(client) - reported);
    }

    private long start(ConnectionCopy connection, int entry) {
        if (entry != Ledger.NONE) {
            return Math.max(ledger.lastSeenNanos(entry), activeSince);
        }
        boolean restored = connection.timesRestored() > 0;
        return restored ? Math.max(connection.createdNanos(), activeSince) : connection.createdNanos();
    }
}
