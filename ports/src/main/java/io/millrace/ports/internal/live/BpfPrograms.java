package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.SystemException;

/** Our BPF programs, in the instructions of RFC 9669. */
final class BpfPrograms {
    private static final int LOAD_WORD = 0x61;
    private static final int LOAD_WIDE = 0x18;
    private static final int MOVE = 0xb7;
    private static final int CALL = 0x85;
    private static final int EXIT = 0x95;

    private static final int RX_QUEUE_INDEX = 16;
    private static final int IS_MAP_FD = 1;
    private static final int XDP_PASS = 2;
    private static final int REDIRECT_MAP = 51;
    private static final int TCX_DROP = 2;

    private BpfPrograms() {}

    /** For XDP: {@code return bpf_redirect_map(&sockets, ctx->rx_queue_index, XDP_PASS)}. */
    static Fd redirectTo(Fd sockets) throws SystemException {
        return Bpf.loadXdp(
                instruction(LOAD_WORD, 2, 1, RX_QUEUE_INDEX, 0),
                instruction(LOAD_WIDE, 1, IS_MAP_FD, 0, sockets.number),
                0, // its upper half
                instruction(MOVE, 3, 0, 0, XDP_PASS),
                instruction(CALL, 0, 0, 0, REDIRECT_MAP),
                instruction(EXIT, 0, 0, 0, 0));
    }

    /** For traffic control: {@code return TCX_DROP}. */
    static Fd dropAtIngress() throws SystemException {
        return Bpf.loadClassifier(instruction(MOVE, 0, 0, 0, TCX_DROP), instruction(EXIT, 0, 0, 0, 0));
    }

    private static long instruction(int opcode, int destination, int source, int offset, long immediate) {
        return immediate << 32 | (long) offset << 16 | (long) source << 12 | (long) destination << 8 | opcode;
    }
}
