package io.millrace.fuzz.simulation;

/**
 * A packet as the reference sees it.
 *
 * @param stray whether it was made to lie far outside its TCP window
 */
record Packet(String port, Tuple tuple, int flags, int seq, int ack, int payloadBytes, int mac, boolean stray) {
    static final int FIN = 1;
    static final int SYN = 2;
    static final int RST = 4;
    static final int ACK = 16;

    boolean has(int anyOfFlags) {
        return (flags & anyOfFlags) != 0;
    }

    @Override
    public String toString() {
        String letters = (has(SYN) ? "S" : "") + (has(FIN) ? "F" : "") + (has(RST) ? "R" : "") + (has(ACK) ? "A" : "");
        return "from " + port + ": " + tuple + " " + letters + (stray ? ", out of window" : "");
    }
}
