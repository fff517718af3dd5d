package io.millrace.engine;

import io.millrace.engine.internal.conntrack.Snapshot;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot of one connection. It belongs to a worker, which reuses it for the next, so copy what you keep.
 *
 * <p>The client is the sender of the first packet, unless that was a SYN-ACK. Endpoints are the innermost. An echo's id
 * stands as the asker's port, and a port that does not exist is 0. The counts are of packets that were forwarded, and the bytes
 * those of whole frames as they arrived.
 * Counts are exact while each direction stays on one worker.
 */
public sealed interface Connection permits Snapshot {
    /** One of its four endpoints, for the methods that give it as numbers. Unlike {@link #client}, those allocate nothing. */
    enum Side {
        CLIENT,
        SERVER,
        TRANSLATED_CLIENT,
        TRANSLATED_SERVER
    }

    /**
     * Names it to {@link Worker#find} and {@link Worker#remove}. Opaque and positive; it lapses when the connection ends, its
     * translation or tunnel id changes, or the engine grows.
     */
    long handle();

    /** Tells it from this engine's other connections. Unlike the handle, it stays the same until the connection ends. */
    long id();

    /** The port whose policy decided it; between two ports, the first packet's sender. */
    Port port();

    /** Whether its first packet came from the port, not the uplink. */
    boolean isOutbound();

    /** False if its first packet was a SYN-ACK. */
    boolean clientSentFirst();

    int protocol();

    /** The outermost VLAN id that its first packet arrived with, or else left with; -1 if neither. */
    int vlan();

    /** The VNI, TEID or GRE key of the outermost tunnel that its first packet arrived in, or else that replies do; -1 if neither. */
    long tunnelId();

    /** As the first packet had it on arrival. */
    Endpoint client();

    /** As the first packet had it on arrival. */
    Endpoint server();

    /** As the first packet had it on leaving. */
    Endpoint translatedClient();

    /** As the first packet had it on leaving. */
    Endpoint translatedServer();

    /** As {@link Address#version}. */
    int ipVersion(Side side);

    /** As {@link Address#high}. */
    long addressHigh(Side side);

    /** As {@link Address#low}. */
    long addressLow(Side side);

    /** As {@link Endpoint#port}. */
    int portNumber(Side side);

    long clientPackets();

    long serverPackets();

    long clientBytes();

    long serverBytes();

    /** Of the innermost IP packets, as they arrived. */
    long clientIpBytes();

    long serverIpBytes();

    /** How often its counts have been replaced by another engine's: once by a restore, and on a standby with each update. */
    long timesRestored();

    /** How many of {@link #clientPackets} it had when it was last restored; 0 if it never was. */
    long restoredClientPackets();

    long restoredServerPackets();

    long restoredClientIpBytes();

    long restoredServerIpBytes();

    /** The flags of all the client's TCP segments, ORed together as in the header's 14th byte; 0 for other protocols. */
    int clientTcpFlags();

    int serverTcpFlags();

    /** What a layer last gave {@link Decision#setUserData}, or 0. */
    long userData();

    long createdNanos();

    long lastSeenNanos();

    /** Why a packet of it was last dropped; null if none was. A packet dropped after it was held is not known here. */
    @Nullable
    DropReason lastDrop();

    /** When that was, up to a second early; {@link Long#MIN_VALUE} if never. */
    long lastDropNanos();

    /** Whether its innermost headers fit a match, in either direction, before or after translation. A match with
     * a VNI takes those headers with the outermost tunnel and VLANs, as {@link PortPolicy#owns} does. */
    boolean matches(Match match);

    /** Null for other protocols. */
    @Nullable
    TcpState tcpState();
}
