package io.millrace.ports.internal;

import java.io.IOException;

/** What the frames of a capture start with. */
enum LinkType {
    ETHERNET,
    RAW_IP,
    LOOPBACK,
    SLL,
    SLL2;

    static final int ETHERNET_NUMBER = 1;
    static final int RAW_IP_NUMBER = 101;

    static LinkType of(int number) throws IOException {
        return switch (number) {
            case 0 -> LOOPBACK;
            case ETHERNET_NUMBER -> ETHERNET;
            case RAW_IP_NUMBER, 12, 228, 229 -> RAW_IP;
            case 113 -> SLL;
            case 276 -> SLL2;
            default ->
                throw new IOException("link type " + number
                        + " is not supported; capture Ethernet, raw IP, BSD loopback or Linux cooked frames");
        };
    }
}
