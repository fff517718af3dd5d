package io.millrace.ports.internal.live;

/** A sender that also takes offloaded frames, which the caller builds in the sender's buffer. */
interface OffloadSender extends Sender {
    /** Whether it takes offloaded UDP, besides TCP. */
    boolean segmentsUdp();

    /** The address at which the caller builds the frame for {@link #write}. It never changes. */
    long frame();

    /** The address at which the caller writes that frame's vnet header. */
    long vnetHeader();

    /** Sends the buffered frame, and counts it as {@code packets} packets and {@code wireBytes} bytes. */
    boolean write(int length, int packets, int wireBytes);
}
