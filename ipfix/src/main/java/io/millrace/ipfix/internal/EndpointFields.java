package io.millrace.ipfix.internal;

import io.millrace.engine.Address;
import io.millrace.engine.Connection.Side;
import io.millrace.engine.internal.export.ConnectionCopy;
import java.nio.ByteBuffer;

/** An address and a port of a {@link DataRecord}. */
final class EndpointFields {
    int version;
    int port;

    private long high;
    private long low;

    void set(ConnectionCopy connection, Side side) {
        version = connection.ipVersion(side);
        high = connection.addressHigh(side);
        low = connection.addressLow(side);
        port = connection.portNumber(side);
    }

    void setAddress(Address address) {
        version = address.version();
        high = address.high();
        low = address.low();
    }

    boolean isSameAs(EndpointFields other) {
        return version == other.version && high == other.high && low == other.low && port == other.port;
    }

    void writeAddress(ByteBuffer out) {
        if (version == 4) {
            out.putInt((int) low);
        } else {
            out.putLong(high).putLong(low);
        }
    }
}
