package io.millrace.bench;

import static io.millrace.bench.Checksum.word;

/** One client's TCP connection to a balancer's VIP, as its two ends know it. It writes their frames from scratch. */
final class Call {
    static final int SYN = 2;
    static final int RST = 4;
    static final int ACK = 16;

    static final int VIP = 0xcb007102; // 203.0.113.2
    static final int VIP_PORT = 443;
    static final int FIRST_BACKEND = 0x0a000001; // 10.0.0.1
    static final int BACKENDS = 4;
    static final int BACKEND_PORT = 8443;

    private static final int IP = 14;
    private static final int DESTINATION = IP + 16;
    private static final int TCP = IP + 20;
    private static final int PAYLOAD = TCP + 20;
    private static final int WINDOW = 65_535;

    /** Its segments that did not arrive, or arrived wrong. */
    int lost;

    private int address;
    private int port;
    private int backend;
    private int clientNext;
    private int backendNext;

    void begin(int clientAddress, int clientPort, long initialNumbers) {
        address = clientAddress;
        port = clientPort;
        backend = 0;
        clientNext = (int) initialNumbers;
        backendNext = (int) (initialNumbers >>> 32);
        lost = 0;
    }

    /** Whether a backend got the SYN. */
    boolean hasBackend() {
        return backend != 0;
    }

    /** Takes the backend from the SYN as it left the balancer, if it is for one. */
    void learnBackend(long frame) {
        int destination = Slots.get32(frame + DESTINATION);
        backend = Integer.compareUnsigned(destination - FIRST_BACKEND, BACKENDS) < 0 ? destination : 0;
    }

    /** Returns the sequence number of an end's next segment, and moves past it. */
    int nextSeq(boolean fromClient, int flags, int payloadBytes) {
        int seq = fromClient ? clientNext : backendNext;
        int next = seq + payloadBytes + ((flags & SYN) != 0 ? 1 : 0);
        if (fromClient) {
            clientNext = next;
        } else {
            backendNext = next;
        }
        return seq;
    }

    int nextAck(boolean fromClient, int flags) {
        return (flags & ACK) == 0 ? 0 : fromClient ? backendNext : clientNext;
    }

    /**
     * Writes a segment as it is on one side of the balancer, and returns the frame's length.
     *
     * @param inside whether the server is the backend, and not the VIP
     * @param payloadBytes a multiple of 4
     */
    int write(long frame, boolean fromClient, boolean inside, int flags, int seq, int ack, int payloadBytes) {
        int server = inside ? backend : VIP;
        int serverPort = inside ? BACKEND_PORT : VIP_PORT;
        int length = PAYLOAD + payloadBytes;

        // The clients' router is 02:00:00:00:00:01, and the backends' is 02:00:00:00:00:02.
        Slots.put32(frame, 0x0200_0000);
        Slots.put32(frame + 4, (fromClient ? 2 : 1) << 16 | 0x0200);
        Slots.put32(frame + 8, fromClient ? 1 : 2);
        Slots.put16(frame + 12, 0x0800);

        long addresses = put(frame + IP + 12, fromClient ? address : server)
                + put(frame + DESTINATION, fromClient ? server : address);
        long ipSum = put(frame + IP, 0x4500_0000 | length - IP)
                + put(frame + IP + 4, 0x4000) // don't fragment
                + put(frame + IP + 8, 64 << 24 | 6 << 16); // the TTL, and TCP
        Slots.put16(frame + IP + 10, Checksum.of(ipSum + addresses));

        long tcpSum = put(frame + TCP, fromClient ? port << 16 | serverPort : serverPort << 16 | port)
                + put(frame + TCP + 4, seq)
                + put(frame + TCP + 8, ack)
                + put(frame + TCP + 12, 5 << 28 | flags << 16 | WINDOW);
        for (int at = PAYLOAD; at < length; at += Integer.BYTES) {
            tcpSum += put(frame + at, seq + at);
        }
        Slots.put32(frame + TCP + 16, Checksum.of(tcpSum + addresses + 6 + length - TCP) << 16);
        return length;
    }

    /** Returns what the word adds to a checksum. */
    private static long put(long at, int value) {
        Slots.put32(at, value);
        return word(value);
    }
}
