package io.millrace.vm.internal;

import java.util.Locale;

/** The instruction set. Each name is the instruction's first word in text. */
public enum Opcode {
    SET,
    COPY,
    SWAP,
    PUSH_VLAN,
    POP_VLAN,
    POP_VLANS,
    PUSH_ETHERNET,
    POP_ETHERNET,
    CHECK_HOP,
    DEC_TTL,
    MARK_CE,
    CLAMP_MSS,
    CHECK_MTU,
    SPLIT_OVER,
    WRAP,
    UNWRAP,
    TO_IPV4,
    TO_IPV6,
    IF,
    ELSE,
    PART,
    END,
    CALL,
    FORWARD,
    DROP,
    PUNT;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    public boolean takesGroup() {
        return switch (this) {
            case PUSH_VLAN, POP_VLAN, POP_VLANS, DEC_TTL, MARK_CE, CLAMP_MSS -> true;
            default -> false;
        };
    }

    public boolean opensBlock() {
        return this == IF || this == PART;
    }

    boolean addsOrRemovesHeaders() {
        return switch (this) {
            case PUSH_VLAN, POP_VLAN, POP_VLANS, PUSH_ETHERNET, POP_ETHERNET, WRAP, UNWRAP, TO_IPV4, TO_IPV6 -> true;
            default -> false;
        };
    }
}
