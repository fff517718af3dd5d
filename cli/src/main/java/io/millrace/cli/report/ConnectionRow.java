package io.millrace.cli.report;

import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A copy of a connection that outlasts the worker's, with its times since the epoch. */
public record ConnectionRow(
        String port,
        boolean outbound,
        int protocol,
        Endpoint client,
        Endpoint server,
        Endpoint translatedClient,
        Endpoint translatedServer,
        long clientPackets,
        long serverPackets,
        long clientBytes,
        long serverBytes,
        long clientIpBytes,
        long serverIpBytes,
        int clientTcpFlags,
        int serverTcpFlags,
        long userData,
        long firstSeenNanos,
        long lastSeenNanos,
        String state,
        @Nullable DropReason lastDrop,
        long lastDropNanos) {

    /** {@code epochOffset} is how far the engine's clock is behind the epoch's. */
    public static ConnectionRow of(Connection connection, long epochOffset) {
        return new ConnectionRow(
                connection.port().name(),
                connection.isOutbound(),
                connection.protocol(),
                connection.client(),
                connection.server(),
                connection.translatedClient(),
                connection.translatedServer(),
                connection.clientPackets(),
                connection.serverPackets(),
                connection.clientBytes(),
                connection.serverBytes(),
                connection.clientIpBytes(),
                connection.serverIpBytes(),
                connection.clientTcpFlags(),
                connection.serverTcpFlags(),
                connection.userData(),
                connection.createdNanos() + epochOffset,
                connection.lastSeenNanos() + epochOffset,
                stateOf(connection),
                connection.lastDrop(),
                connection.lastDrop() == null ? 0 : connection.lastDropNanos() + epochOffset);
    }

    /** TCP's state, and for other protocols whether anything came back. */
    public static String stateOf(Connection connection) {
        return stateOf(connection.tcpState(), connection.serverPackets());
    }

    public static String stateOf(@Nullable TcpState tcp, long serverPackets) {
        if (tcp != null) {
            return tcp.label();
        }
        return serverPackets > 0 ? "replied" : "unreplied";
    }

    public static List<String> states() {
        return Stream.concat(Arrays.stream(TcpState.values()).map(TcpState::label), Stream.of("replied", "unreplied"))
                .toList();
    }

    public String direction() {
        return outbound ? "out" : "in";
    }

    /** Such as {@code tcp 10.0.0.5:40000 > 192.0.2.1:80}. */
    public String tuple() {
        return Protocols.name(protocol) + " " + client + " > " + server;
    }

    /** The ends that are changed on leaving, or nothing. */
    public String translation() {
        String from = translatedClient.equals(client) ? "" : "from " + translatedClient;
        String to = translatedServer.equals(server) ? "" : "to " + translatedServer;
        return (from + " " + to).strip();
    }

    /** Such as {@code metered 3.0s ago}, or nothing. */
    public String lastDropAt(long epochNanos) {
        return lastDrop == null ? "" : lastDrop.label() + " " + Formats.span(epochNanos - lastDropNanos) + " ago";
    }

    public void writeWithIdleTime(JsonGenerator json, long epochNanos) throws IOException {
        write(json, true);
        Json.writeSeconds(json, "idle", Math.max(0, epochNanos - lastSeenNanos));
    }

    public void write(JsonGenerator json, boolean withPort) throws IOException {
        json.writeNumberField("proto", protocol);
        json.writeStringField("client", client.toString());
        json.writeStringField("server", server.toString());
        if (!translatedClient.equals(client)) {
            json.writeStringField("translated_client", translatedClient.toString());
        }
        if (!translatedServer.equals(server)) {
            json.writeStringField("translated_server", translatedServer.toString());
        }
        if (withPort) {
            json.writeStringField("port", port);
            json.writeStringField("direction", direction());
        }
        json.writeNumberField("client_packets", clientPackets);
        json.writeNumberField("server_packets", serverPackets);
        json.writeNumberField("client_bytes", clientBytes);
        json.writeNumberField("server_bytes", serverBytes);
        json.writeNumberField("client_ip_bytes", clientIpBytes);
        json.writeNumberField("server_ip_bytes", serverIpBytes);
        if (protocol == Protocols.TCP) {
            json.writeNumberField("client_tcp_flags", clientTcpFlags);
            json.writeNumberField("server_tcp_flags", serverTcpFlags);
        }
        if (userData != 0) {
            // A string, because many JSON readers round a number that has over 53 bits.
            json.writeStringField("user_data", Long.toString(userData));
        }
        Json.writeSeconds(json, "first_seen", firstSeenNanos);
        Json.writeSeconds(json, "last_seen", lastSeenNanos);
        json.writeStringField("state", state);
        if (lastDrop != null) {
            json.writeStringField("last_drop", lastDrop.label());
            Json.writeSeconds(json, "last_drop_time", lastDropNanos);
        }
    }
}
