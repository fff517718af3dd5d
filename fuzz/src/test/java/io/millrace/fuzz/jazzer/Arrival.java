package io.millrace.fuzz.jazzer;

import io.millrace.parser.Burst;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A packet and how it comes, as part of an input: a mark, a byte for the port, a byte of switches, and the packet. A mark
 * survives insertions and deletions, which a length would not.
 */
@SuppressWarnings("ArrayRecordComponent")
record Arrival(int port, int switches, byte[] packet) {
    static final int BARE_IP = 1;
    static final int CUT = 2;
    static final int EXPLAINED = 4;

    private static final int HEADROOM_SHIFT = 3;
    private static final int PAUSE_SHIFT = 5;
    private static final int[] HEADROOMS = {128, 50, 27, 0};
    private static final int[] PAUSE_MILLIS = {0, 0, 0, 1, 100, 5_001, 6_001, 12_001};
    private static final int CUT_BYTES = 1500;
    private static final int MAX_ARRIVALS = 12;
    private static final byte[] MARK = "\n>>>".getBytes(StandardCharsets.US_ASCII);

    static byte[] join(List<Arrival> arrivals) {
        var input = new ByteArrayOutputStream();
        for (Arrival arrival : arrivals) {
            input.writeBytes(MARK);
            input.write(arrival.port);
            input.write(arrival.switches);
            input.writeBytes(arrival.packet);
        }
        return input.toByteArray();
    }

    static List<Arrival> split(byte[] input) {
        List<Arrival> arrivals = new ArrayList<>();
        int at = nextMark(input, 0) + MARK.length;
        while (at + 2 <= input.length && arrivals.size() < MAX_ARRIVALS) {
            int end = nextMark(input, at + 2);
            byte[] packet = Arrays.copyOfRange(input, at + 2, Math.min(end, at + 2 + Fence.MAX_PACKET_BYTES));
            arrivals.add(new Arrival(input[at] & 0xff, input[at + 1] & 0xff, packet));
            at = end + MARK.length;
        }
        return arrivals;
    }

    /** What comes before the first mark. */
    static String preamble(byte[] input) {
        return new String(input, 0, nextMark(input, 0), StandardCharsets.UTF_8);
    }

    boolean is(int setting) {
        return (switches & setting) != 0;
    }

    long pauseNanos() {
        return PAUSE_MILLIS[switches >> PAUSE_SHIFT] * 1_000_000L;
    }

    /** Makes it the burst's only packet, behind the {@link Fence}. */
    void addTo(Burst burst, int guard) {
        int headroom = HEADROOMS[switches >> HEADROOM_SHIFT & 3];
        burst.clear().headroom(headroom).addNative(Fence.place(packet, headroom, guard), packet.length);
        if (is(CUT)) {
            burst.setWireLength(0, packet.length + CUT_BYTES);
        }
    }

    private static int nextMark(byte[] input, int from) {
        for (int at = from; at + MARK.length <= input.length; at++) {
            if (input[at] == MARK[0] && Arrays.equals(input, at, at + MARK.length, MARK, 0, MARK.length)) {
                return at;
            }
        }
        return input.length;
    }
}
