package io.millrace.fuzz.simulation;

/**
 * One of the two ports, and its addresses. Hosts inside call servers outside, and clients outside call services inside.
 * No address has two of these roles, so two connections never want the same reply.
 */
@SuppressWarnings("EnumOrdinal") // a site's number is part of its addresses
enum Site {
    A,
    B;

    static final String UPLINK = "wan";
    /** A /16 each. */
    static final int SERVERS = 0xc612_0000;

    static final int CLIENTS = 0xc613_0000;
    static final int FIRST_PORT = 5000;
    static final int SERVICE_PORT = 80;
    static final int BACKEND_PORT = 8080;

    /** The owner of an address that is inside or published. */
    static Site of(int address) {
        return values()[(address >>> 24 == 10 ? address >> 16 : address >> 8) & 1];
    }

    /** A /16. */
    int inside() {
        return 0x0a00_0000 | ordinal() << 16;
    }

    /** A /24. */
    int published() {
        return 0xcb00_0000 | ordinal() << 8;
    }

    int host(int number) {
        return inside() + 1 + number;
    }

    int backend(int number) {
        return inside() + 0x101 + number;
    }

    int service() {
        return inside() + 0x201;
    }

    int virtual() {
        return published() + 9;
    }
}
