package io.millrace.ipfix.internal;

/** The information elements that are exported, with their numbers in IANA's registry and their lengths. */
enum Element {
    OCTET_DELTA_COUNT(1, 8),
    PACKET_DELTA_COUNT(2, 8),
    PROTOCOL_IDENTIFIER(4, 1),
    TCP_CONTROL_BITS(6, 1), // one byte says that the upper bits were not observed (RFC 7125)
    SOURCE_TRANSPORT_PORT(7, 2),
    SOURCE_IPV4_ADDRESS(8, 4),
    DESTINATION_TRANSPORT_PORT(11, 2),
    DESTINATION_IPV4_ADDRESS(12, 4),
    SOURCE_IPV6_ADDRESS(27, 16),
    DESTINATION_IPV6_ADDRESS(28, 16),
    VLAN_ID(58, 2),
    FLOW_DIRECTION(61, 1),
    INTERFACE_NAME(82, Element.VARIABLE),
    FLOW_END_REASON(136, 1),
    FLOW_ID(148, 8),
    FLOW_START_MILLISECONDS(152, 8),
    FLOW_END_MILLISECONDS(153, 8),
    POST_NAT_SOURCE_IPV4_ADDRESS(225, 4),
    POST_NAT_DESTINATION_IPV4_ADDRESS(226, 4),
    POST_NAPT_SOURCE_TRANSPORT_PORT(227, 2),
    POST_NAPT_DESTINATION_TRANSPORT_PORT(228, 2),
    NAT_ORIGINATING_ADDRESS_REALM(229, 1),
    NAT_EVENT(230, 1),
    POST_NAT_SOURCE_IPV6_ADDRESS(281, 16),
    POST_NAT_DESTINATION_IPV6_ADDRESS(282, 16),
    OBSERVATION_TIME_MILLISECONDS(323, 8),
    PORT_RANGE_START(361, 2),
    PORT_RANGE_END(362, 2),
    INTERNAL_ADDRESS_REALM(464, Element.VARIABLE);

    /** The length of an element whose value carries its own (RFC 7011, 7). */
    static final int VARIABLE = 0xffff;

    final int id;
    final int length;

    Element(int id, int length) {
        this.id = id;
        this.length = length;
    }
}
