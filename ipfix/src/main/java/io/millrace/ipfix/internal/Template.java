package io.millrace.ipfix.internal;

import static io.millrace.ipfix.internal.Element.DESTINATION_IPV4_ADDRESS;
import static io.millrace.ipfix.internal.Element.DESTINATION_IPV6_ADDRESS;
import static io.millrace.ipfix.internal.Element.DESTINATION_TRANSPORT_PORT;
import static io.millrace.ipfix.internal.Element.FLOW_DIRECTION;
import static io.millrace.ipfix.internal.Element.FLOW_END_MILLISECONDS;
import static io.millrace.ipfix.internal.Element.FLOW_END_REASON;
import static io.millrace.ipfix.internal.Element.FLOW_ID;
import static io.millrace.ipfix.internal.Element.FLOW_START_MILLISECONDS;
import static io.millrace.ipfix.internal.Element.INTERFACE_NAME;
import static io.millrace.ipfix.internal.Element.INTERNAL_ADDRESS_REALM;
import static io.millrace.ipfix.internal.Element.NAT_EVENT;
import static io.millrace.ipfix.internal.Element.NAT_ORIGINATING_ADDRESS_REALM;
import static io.millrace.ipfix.internal.Element.OBSERVATION_TIME_MILLISECONDS;
import static io.millrace.ipfix.internal.Element.OCTET_DELTA_COUNT;
import static io.millrace.ipfix.internal.Element.PACKET_DELTA_COUNT;
import static io.millrace.ipfix.internal.Element.PORT_RANGE_END;
import static io.millrace.ipfix.internal.Element.PORT_RANGE_START;
import static io.millrace.ipfix.internal.Element.POST_NAPT_DESTINATION_TRANSPORT_PORT;
import static io.millrace.ipfix.internal.Element.POST_NAPT_SOURCE_TRANSPORT_PORT;
import static io.millrace.ipfix.internal.Element.POST_NAT_DESTINATION_IPV4_ADDRESS;
import static io.millrace.ipfix.internal.Element.POST_NAT_DESTINATION_IPV6_ADDRESS;
import static io.millrace.ipfix.internal.Element.POST_NAT_SOURCE_IPV4_ADDRESS;
import static io.millrace.ipfix.internal.Element.POST_NAT_SOURCE_IPV6_ADDRESS;
import static io.millrace.ipfix.internal.Element.PROTOCOL_IDENTIFIER;
import static io.millrace.ipfix.internal.Element.SOURCE_IPV4_ADDRESS;
import static io.millrace.ipfix.internal.Element.SOURCE_IPV6_ADDRESS;
import static io.millrace.ipfix.internal.Element.SOURCE_TRANSPORT_PORT;
import static io.millrace.ipfix.internal.Element.TCP_CONTROL_BITS;
import static io.millrace.ipfix.internal.Element.VLAN_ID;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The elements of one kind of record, in order. There is a template for each pair of IP versions, before and after
 * translation. Ids are fixed, since the two processes of an upgrade may append to one file.
 */
final class Template {
    private static final List<Template> FLOWS = List.of(flow(256, 4), flow(257, 6));
    private static final List<Template> TRANSLATED_FLOWS = forEachPair(258, Template::translatedFlowElements);
    private static final List<Template> SESSIONS = forEachPair(262, Template::sessionElements);
    private static final List<Template> BLOCKS = forEachPair(266, Template::blockElements);

    static final List<Template> ALL = Stream.of(FLOWS, TRANSLATED_FLOWS, SESSIONS, BLOCKS)
            .flatMap(List::stream)
            .toList();

    private interface Layout {
        List<Element> of(int before, int after);
    }

    final int id;

    private final Element[] elements;
    private final int fixedBytes;

    private Template(int id, List<Element> elements) {
        this.id = id;
        this.elements = elements.toArray(new Element[0]);
        fixedBytes = elements.stream()
                .filter(element -> element.length != Element.VARIABLE)
                .mapToInt(element -> element.length)
                .sum();
    }

    static Template ofFlow(DataRecord record) {
        return record.isTranslated() ? choose(TRANSLATED_FLOWS, record) : FLOWS.get(record.source.version == 4 ? 0 : 1);
    }

    static Template ofSession(DataRecord record) {
        return choose(SESSIONS, record);
    }

    static Template ofBlock(DataRecord record) {
        return choose(BLOCKS, record);
    }

    /** Every template has one element of variable length, which is the port's name. */
    int lengthOf(DataRecord record) {
        return fixedBytes + record.portNameBytes();
    }

    void write(DataRecord record, ByteBuffer out) {
        for (Element element : elements) {
            record.write(element, out);
        }
    }

    int definitionBytes() {
        return 2 * Short.BYTES * (1 + elements.length);
    }

    /** Writes its template record (RFC 7011, 3.4.1). */
    void writeDefinition(ByteBuffer out) {
        out.putShort((short) id).putShort((short) elements.length);
        for (Element element : elements) {
            out.putShort((short) element.id).putShort((short) element.length);
        }
    }

    private static List<Template> forEachPair(int firstId, Layout layout) {
        return List.of(
                new Template(firstId, layout.of(4, 4)),
                new Template(firstId + 1, layout.of(4, 6)),
                new Template(firstId + 2, layout.of(6, 4)),
                new Template(firstId + 3, layout.of(6, 6)));
    }

    private static Template choose(List<Template> pairs, DataRecord record) {
        return pairs.get((record.source.version == 4 ? 0 : 2) + (record.postNatSource.version == 4 ? 0 : 1));
    }

    private static Template flow(int id, int version) {
        return new Template(id, flowElements(version, List.of()));
    }

    private static List<Element> translatedFlowElements(int before, int after) {
        return flowElements(before, postNatEndpoints(after));
    }

    private static List<Element> flowElements(int version, List<Element> translation) {
        var elements = new ArrayList<>(List.of(FLOW_START_MILLISECONDS, FLOW_END_MILLISECONDS));
        elements.addAll(fiveTuple(version));
        elements.addAll(translation);
        elements.addAll(List.of(PACKET_DELTA_COUNT, OCTET_DELTA_COUNT, TCP_CONTROL_BITS, FLOW_END_REASON));
        elements.addAll(List.of(FLOW_DIRECTION, FLOW_ID, VLAN_ID, INTERFACE_NAME));
        return elements;
    }

    /** RFC 8158, 4.6.1 and 4.6.2. */
    private static List<Element> sessionElements(int inside, int outside) {
        var elements = new ArrayList<>(List.of(OBSERVATION_TIME_MILLISECONDS, NAT_EVENT));
        elements.addAll(fiveTuple(inside));
        elements.addAll(postNatEndpoints(outside));
        elements.addAll(List.of(NAT_ORIGINATING_ADDRESS_REALM, FLOW_ID, VLAN_ID, INTERNAL_ADDRESS_REALM));
        return elements;
    }

    /** RFC 8158, 4.6.10. */
    private static List<Element> blockElements(int inside, int outside) {
        return List.of(
                OBSERVATION_TIME_MILLISECONDS,
                NAT_EVENT,
                inside == 4 ? SOURCE_IPV4_ADDRESS : SOURCE_IPV6_ADDRESS,
                outside == 4 ? POST_NAT_SOURCE_IPV4_ADDRESS : POST_NAT_SOURCE_IPV6_ADDRESS,
                PORT_RANGE_START,
                PORT_RANGE_END,
                VLAN_ID,
                INTERNAL_ADDRESS_REALM);
    }

    private static List<Element> fiveTuple(int version) {
        return List.of(
                version == 4 ? SOURCE_IPV4_ADDRESS : SOURCE_IPV6_ADDRESS,
                version == 4 ? DESTINATION_IPV4_ADDRESS : DESTINATION_IPV6_ADDRESS,
                SOURCE_TRANSPORT_PORT,
                DESTINATION_TRANSPORT_PORT,
                PROTOCOL_IDENTIFIER);
    }

    private static List<Element> postNatEndpoints(int version) {
        return List.of(
                version == 4 ? POST_NAT_SOURCE_IPV4_ADDRESS : POST_NAT_SOURCE_IPV6_ADDRESS,
                version == 4 ? POST_NAT_DESTINATION_IPV4_ADDRESS : POST_NAT_DESTINATION_IPV6_ADDRESS,
                POST_NAPT_SOURCE_TRANSPORT_PORT,
                POST_NAPT_DESTINATION_TRANSPORT_PORT);
    }
}
