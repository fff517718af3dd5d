package io.millrace.vm.internal;

import java.util.Locale;

/** The tunnels that {@code wrap} can make. They differ from the parser's: it reads VXLAN-GPE, and does not read GUE. */
public enum WrapType {
    VXLAN,
    GENEVE,
    NVGRE,
    GRE,
    IPIP,
    GTPU,
    GUE;

    /** Throws {@link IllegalArgumentException} for a tunnel that cannot be made. */
    public static WrapType named(String label) {
        for (WrapType type : values()) {
            if (type.label().equals(label)) {
                return type;
            }
        }
        throw new IllegalArgumentException("there is no wrapping in " + label);
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    boolean carriesEthernet() {
        return this == VXLAN || this == GENEVE || this == NVGRE;
    }

    boolean carriesIp() {
        return this != VXLAN && this != NVGRE;
    }

    /** The width of its VNI, VSID, key or TEID; 0 if it has none. */
    int idBits() {
        return switch (this) {
            case VXLAN, GENEVE, NVGRE -> 24;
            case GRE, GTPU -> 32;
            case IPIP, GUE -> 0;
        };
    }
}
