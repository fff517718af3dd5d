package io.millrace.cli;

import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Writes and reads nanosecond pcap without the code under test. Times are seconds after {@link #EPOCH}. */
final class Pcap {
    static final int EPOCH = 1_700_000_000;
    static final int ETHERNET = 1;
    static final int RAW_IP = 101;
    static final int SLL = 113;

    record Sent(double time, Dissection packet) {}

    private static final int MAGIC = 0xa1b23c4d;

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    Pcap() {
        this(ETHERNET);
    }

    Pcap(int linkType) {
        put(MAGIC, 0x00040002, 0, 0, 65_535, linkType);
    }

    Pcap at(double time, Frame... frames) {
        for (Frame frame : frames) {
            at(time, frame.bytes());
        }
        return this;
    }

    Pcap at(double time, byte[] frame) {
        put(EPOCH + (int) time, (int) Math.round(time % 1 * 1e9), frame.length, frame.length);
        bytes.writeBytes(frame);
        return this;
    }

    /** Ends it inside a record's header. */
    Pcap cut() {
        put(EPOCH);
        return this;
    }

    byte[] bytes() {
        return bytes.toByteArray();
    }

    static List<Sent> read(Path file, int linkType) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
        if (in.getInt(0) != MAGIC || in.getInt(20) != linkType) {
            throw new AssertionError(file + " is not a nanosecond pcap of link type " + linkType);
        }
        List<Sent> packets = new ArrayList<>();
        for (in.position(24); in.hasRemaining(); ) {
            double time = (in.getInt() - EPOCH) + in.getInt() / 1e9;
            byte[] frame = new byte[in.getInt()];
            in.position(in.position() + Integer.BYTES).get(frame);
            packets.add(new Sent(time, linkType == ETHERNET ? Dissection.of(frame) : Dissection.ofIp(frame)));
        }
        return packets;
    }

    private void put(int... words) {
        for (int word : words) {
            bytes.writeBytes(ByteBuffer.allocate(4)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(word)
                    .array());
        }
    }
}
