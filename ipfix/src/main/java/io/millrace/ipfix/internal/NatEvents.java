package io.millrace.ipfix.internal;

import io.millrace.engine.PortBlock;
import io.millrace.engine.internal.export.ConnectionCopy;

/**
 * Writes the records of RFC 8158. Their source is always the host behind the port, whoever began the connection, so that
 * {@code postNATSource} is the outside endpoint that has to be traced.
 */
final class NatEvents {
    // The values of natEvent (RFC 8158, 4.3). Each is followed by that of the matching deletion.
    /** Historic, but no other value fits a translation from IPv6 to IPv6. */
    private static final int TRANSLATION_CREATE = 1;

    private static final int NAT44_SESSION_CREATE = 4;
    private static final int NAT64_SESSION_CREATE = 6;
    private static final int PORT_BLOCK_ALLOCATION = 16;

    private final MessageWriter writer;
    private final Timebase timebase;
    private final DataRecord record = new DataRecord();

    NatEvents(MessageWriter writer, Timebase timebase) {
        this.writer = writer;
        this.timebase = timebase;
    }

    /** A connection that is not translated has no session. */
    void reportSession(ConnectionCopy connection, boolean created, long timeNanos) {
        record.setDirection(connection, connection.clientSentFirst() == connection.isOutbound());
        if (record.isTranslated()) {
            record.natEvent = creationOf(record.source.version, record.postNatSource.version) + (created ? 0 : 1);
            record.timeMillis = timebase.epochMillis(timeNanos);
            writer.add(Template.ofSession(record), record);
        }
    }

    void reportBlock(PortBlock block) {
        record.natEvent = PORT_BLOCK_ALLOCATION + (block.taken() ? 0 : 1);
        record.timeMillis = timebase.epochMillis(block.timeNanos());
        record.source.setAddress(block.host());
        record.postNatSource.setAddress(block.address());
        record.firstPort = block.firstPort();
        record.lastPort = block.lastPort();
        record.vlan = block.vlans().isEmpty() ? 0 : block.vlans().get(0);
        record.setPortName(block.port());
        writer.add(Template.ofBlock(record), record);
    }

    private static int creationOf(int insideVersion, int outsideVersion) {
        if (insideVersion != outsideVersion) {
            return NAT64_SESSION_CREATE;
        }
        return insideVersion == 4 ? NAT44_SESSION_CREATE : TRANSLATION_CREATE;
    }
}
