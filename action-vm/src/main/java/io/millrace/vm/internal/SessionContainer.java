package io.millrace.vm.internal;

/**
 * GTP-U's PDU session container (3GPP TS 29.281, 5.2.2.7) with the shortest frame of TS 38.415, 5.5.2. It follows the
 * eight bytes that every GTP-U header has, and brings the optional fields with it. Every other flag is clear.
 *
 * <pre>
 *  8                 10      11     12         13             14         15         16
 *  | sequence number | N-PDU | 0x85 | 1 (word) | PDU type | 0 | 0 | QFI  | 0 (last) |
 * </pre>
 *
 * @param qfi the QoS flow identifier: a literal, or an operand of one byte
 */
public record SessionContainer(boolean uplink, Source qfi) {
    public static final int MAX_QFI = 0x3f;

    /** From the start of the GTP-U header. */
    static final int QFI = 14;

    private static final int EXTENSION_TYPE = 0x85;
    private static final int WORDS = 1;

    public SessionContainer {
        if (qfi.slot() != null) {
            throw new IllegalArgumentException("a QFI is a literal or an operand, not a field");
        }
    }

    /** The eight bytes of the diagram. A QFI that is an operand is 0. */
    long template() {
        return (long) EXTENSION_TYPE << 32 | WORDS << 24 | (uplink ? 1 : 0) << 20 | qfi.low() << 8;
    }

    String text() {
        return (uplink ? "uplink_qfi " : "downlink_qfi ") + (qfi.isOperand() ? "$" + qfi.offset() : qfi.low());
    }

    int operandEnd() {
        return qfi.isOperand() ? qfi.offset() + 1 : 0;
    }
}
