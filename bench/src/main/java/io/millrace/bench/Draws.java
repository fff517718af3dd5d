package io.millrace.bench;

/** Random flows, drawn and numbered as in bench/c/lookup.c. */
final class Draws {
    static final int SERVER = 0xc6336401; // 198.51.100.1
    static final int SERVER_PORT = 443;

    private Draws() {}

    static long next(long state) {
        return state * 6364136223846793005L + 1442695040888963407L;
    }

    static int uniform(long state, int flows) {
        return (int) ((state >>> 32) * flows >>> 32);
    }

    static int address(int flow) {
        return 0x0a000000 + (flow >> 6);
    }

    static int port(int flow) {
        return 20_000 + (flow & 63);
    }

    static int flow(int address, int port) {
        return address - address(0) << 6 | port - port(0);
    }
}
