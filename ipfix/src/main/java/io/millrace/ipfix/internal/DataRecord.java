package io.millrace.ipfix.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.engine.Connection.Side;
import io.millrace.engine.internal.export.ConnectionCopy;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CodingErrorAction;

/**
 * The values of one record, of which a {@link Template} picks some. It is reused, so that a busy export causes no garbage
 * collections, which would pause the workers.
 */
final class DataRecord {
    /** The most that one byte of length can announce (RFC 7011, 7). With it, any record fits the smallest message. */
    private static final int MAX_NAME_BYTES = 254;

    // The values of flowDirection and natOriginatingAddressRealm.
    private static final int INGRESS = 0;
    private static final int EGRESS = 1;
    private static final int PRIVATE_REALM = 1;
    private static final int PUBLIC_REALM = 2;

    final EndpointFields source = new EndpointFields();
    final EndpointFields postNatSource = new EndpointFields();

    long startMillis;
    /** When a flow's last packet came, or an event happened. */
    long timeMillis;

    long packets;
    long octets;
    int endReason;
    int natEvent;
    int firstPort;
    int lastPort;
    int vlan;

    private final EndpointFields destination = new EndpointFields();
    private final EndpointFields postNatDestination = new EndpointFields();
    private final CharsetEncoder encoder = UTF_8.newEncoder().onMalformedInput(CodingErrorAction.REPLACE);
    private final ByteBuffer encodedName = ByteBuffer.allocate(MAX_NAME_BYTES);
    private String portName = "";
    private long flowId;
    private int protocol;
    private int tcpFlags;
    private boolean fromPort;
    private boolean openedFromPort;

    /** Describes the packets that one side of a connection sends, as they arrive and as they leave. */
    void setDirection(ConnectionCopy connection, boolean client) {
        // A connection's plain endpoints are those of its first packet on arrival, so replies arrive with the others.
        boolean sentFirst = client == connection.clientSentFirst();
        source.set(connection, side(client, !sentFirst));
        destination.set(connection, side(!client, !sentFirst));
        postNatSource.set(connection, side(client, sentFirst));
        postNatDestination.set(connection, side(!client, sentFirst));
        openedFromPort = connection.isOutbound();
        fromPort = sentFirst == openedFromPort;
        flowId = connection.id();
        protocol = connection.protocol();
        tcpFlags = connection.tcpFlags(client);
        vlan = Math.max(0, connection.vlan());
        setPortName(connection.portName());
    }

    /** A name that is too long is cut between two characters. */
    void setPortName(String name) {
        if (!name.equals(portName)) {
            portName = name;
            encoder.reset().encode(CharBuffer.wrap(name), encodedName.clear(), true);
        }
    }

    int portNameBytes() {
        return Byte.BYTES + encodedName.position();
    }

    boolean isTranslated() {
        return !source.isSameAs(postNatSource) || !destination.isSameAs(postNatDestination);
    }

    void write(Element element, ByteBuffer out) {
        switch (element) {
            case OCTET_DELTA_COUNT -> out.putLong(octets);
            case PACKET_DELTA_COUNT -> out.putLong(packets);
            case PROTOCOL_IDENTIFIER -> out.put((byte) protocol);
            case TCP_CONTROL_BITS -> out.put((byte) tcpFlags);
            case SOURCE_IPV4_ADDRESS, SOURCE_IPV6_ADDRESS -> source.writeAddress(out);
            case DESTINATION_IPV4_ADDRESS, DESTINATION_IPV6_ADDRESS -> destination.writeAddress(out);
            case SOURCE_TRANSPORT_PORT -> out.putShort((short) source.port);
            case DESTINATION_TRANSPORT_PORT -> out.putShort((short) destination.port);
            case POST_NAT_SOURCE_IPV4_ADDRESS, POST_NAT_SOURCE_IPV6_ADDRESS -> postNatSource.writeAddress(out);
            case POST_NAT_DESTINATION_IPV4_ADDRESS, POST_NAT_DESTINATION_IPV6_ADDRESS ->
                postNatDestination.writeAddress(out);
            case POST_NAPT_SOURCE_TRANSPORT_PORT -> out.putShort((short) postNatSource.port);
            case POST_NAPT_DESTINATION_TRANSPORT_PORT -> out.putShort((short) postNatDestination.port);
            case VLAN_ID -> out.putShort((short) vlan);
            case FLOW_DIRECTION -> out.put((byte) (fromPort ? INGRESS : EGRESS));
            case FLOW_END_REASON -> out.put((byte) endReason);
            case FLOW_ID -> out.putLong(flowId);
            case FLOW_START_MILLISECONDS -> out.putLong(startMillis);
            case FLOW_END_MILLISECONDS, OBSERVATION_TIME_MILLISECONDS -> out.putLong(timeMillis);
            case NAT_ORIGINATING_ADDRESS_REALM -> out.put((byte) (openedFromPort ? PRIVATE_REALM : PUBLIC_REALM));
            case NAT_EVENT -> out.put((byte) natEvent);
            case PORT_RANGE_START -> out.putShort((short) firstPort);
            case PORT_RANGE_END -> out.putShort((short) lastPort);
            case INTERFACE_NAME, INTERNAL_ADDRESS_REALM ->
                out.put((byte) encodedName.position()).put(encodedName.array(), 0, encodedName.position());
        }
    }

    private static Side side(boolean client, boolean translated) {
        if (translated) {
            return client ? Side.TRANSLATED_CLIENT : Side.TRANSLATED_SERVER;
        }
        return client ? Side.CLIENT : Side.SERVER;
    }
}
