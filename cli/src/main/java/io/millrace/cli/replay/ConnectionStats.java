package io.millrace.cli.replay;

import io.millrace.cli.report.ConnectionRow;
import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Connection statistics for a replay's summary, in bounded memory: a count for each protocol and state, and the
 * connections with the most bytes.
 */
public final class ConnectionStats {
    static final int HEAVIEST = 5;

    record Kind(int protocol, String state) {}

    record TopConnection(long bytes, long packets, Kind kind, Endpoint client, Endpoint server) {}

    private final Map<Kind, Long> kinds = new HashMap<>();
    private final List<TopConnection> heaviest = new ArrayList<>();

    public ConnectionStats() {}

    void add(Connection connection) {
        Kind kind = new Kind(connection.protocol(), ConnectionRow.stateOf(connection));
        kinds.merge(kind, 1L, Long::sum);
        long bytes = connection.clientBytes() + connection.serverBytes();
        int rank = heaviest.size();
        while (rank > 0 && heaviest.get(rank - 1).bytes < bytes) {
            rank--;
        }
        if (rank < HEAVIEST) {
            long packets = connection.clientPackets() + connection.serverPackets();
            heaviest.add(rank, new TopConnection(bytes, packets, kind, connection.client(), connection.server()));
            if (heaviest.size() > HEAVIEST) {
                heaviest.remove(HEAVIEST);
            }
        }
    }

    Map<Kind, Long> kinds() {
        return kinds;
    }

    /** The most bytes first. */
    List<TopConnection> heaviest() {
        return heaviest;
    }
}
