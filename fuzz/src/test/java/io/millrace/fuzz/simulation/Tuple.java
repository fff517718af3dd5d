package io.millrace.fuzz.simulation;

/** A packet's ends. In IPv6 an address is these 32 bits under a fixed prefix. An echo's id is the asker's port. */
record Tuple(int protocol, int source, int sourcePort, int destination, int destinationPort) {
    static final int ECHO = 1;
    static final int TCP = 6;
    static final int UDP = 17;

    Tuple reversed() {
        return new Tuple(protocol, destination, destinationPort, source, sourcePort);
    }

    Tuple from(int address, int port) {
        return new Tuple(protocol, address, port, destination, destinationPort);
    }

    Tuple to(int address, int port) {
        return new Tuple(protocol, source, sourcePort, address, port);
    }

    static String dotted(int address) {
        return (address >>> 24) + "." + (address >> 16 & 255) + "." + (address >> 8 & 255) + "." + (address & 255);
    }

    @Override
    public String toString() {
        String name = protocol == TCP ? "tcp" : protocol == UDP ? "udp" : "echo";
        return "%s %s:%d > %s:%d".formatted(name, dotted(source), sourcePort, dotted(destination), destinationPort);
    }
}
