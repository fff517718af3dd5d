package io.millrace.fuzz.traces;

import io.millrace.fuzz.InternetChecksum;
import java.nio.ByteBuffer;

/** The IP and TCP headers of a recorded packet. Its copies do not keep the checksum right, since nothing reads it. */
@SuppressWarnings("ArrayRecordComponent")
record Segment(byte[] headers, int wireLength) {
    static final int FIN = 1;
    static final int RST = 4;
    static final int ACK = 16;

    private static final int SERVER_PORT = 80;
    private static final int NO_OPERATION = 1;
    private static final int SACK = 5;

    boolean isIpv6() {
        return headers[0] >> 4 == 6;
    }

    int tcpAt() {
        return isIpv6() ? 40 : 20;
    }

    boolean isFromClient() {
        return ByteBuffer.wrap(headers).getChar(tcpAt() + 2) == SERVER_PORT;
    }

    int seq() {
        return ByteBuffer.wrap(headers).getInt(tcpAt() + 4);
    }

    int flags() {
        return headers[tcpAt() + 13] & 0xff;
    }

    /** The same, had the two ends begun that much further on. */
    Segment shifted(int clientBy, int serverBy) {
        int peerBy = isFromClient() ? serverBy : clientBy;
        var copy = new Segment(headers.clone(), wireLength);
        copy.add(tcpAt() + 4, isFromClient() ? clientBy : serverBy);
        copy.add(tcpAt() + 8, (flags() & ACK) == 0 ? 0 : peerBy);
        int at = tcpAt() + 20;
        for (; at < headers.length && headers[at] != 0; at += headers[at] == NO_OPERATION ? 1 : headers[at + 1]) {
            for (int edge = 2; headers[at] == SACK && edge < headers[at + 1]; edge += Integer.BYTES) {
                copy.add(at + edge, peerBy);
            }
        }
        copy.leaveChecksumUnfinished();
        return copy;
    }

    Segment forged(int flags, int seqError) {
        var copy = new Segment(headers.clone(), wireLength);
        copy.add(tcpAt() + 4, seqError);
        copy.headers[tcpAt() + 13] = (byte) flags;
        return copy;
    }

    @Override
    public String toString() {
        return "%s: flags 0x%02x, seq %d, ack %d, %d bytes"
                .formatted(
                        isFromClient() ? "client" : "server",
                        flags(),
                        Integer.toUnsignedLong(seq()),
                        Integer.toUnsignedLong(ByteBuffer.wrap(headers).getInt(tcpAt() + 8)),
                        wireLength - headers.length);
    }

    /** As a sender that offloads it does, since the payload was not recorded. */
    private void leaveChecksumUnfinished() {
        int addressBytes = isIpv6() ? 32 : 8;
        char pseudoHeader = InternetChecksum.of(
                6 + wireLength - tcpAt() + InternetChecksum.sum(headers, tcpAt() - addressBytes, addressBytes));
        ByteBuffer.wrap(headers).putChar(tcpAt() + 16, (char) ~pseudoHeader);
    }

    private void add(int at, int amount) {
        ByteBuffer bytes = ByteBuffer.wrap(headers);
        bytes.putInt(at, bytes.getInt(at) + amount);
    }
}
