package io.millrace.ports.internal;

import java.io.IOException;

/** A capture file format. A fault is an {@link IOException} whose message is the cause alone. */
public interface Format {
    /** Reads the frame that has this number; false at a clean end. */
    boolean next(Frame frame, long number) throws IOException;

    /** Tells the format by its first bytes, and reads its file header. */
    static Format detect(Input input) throws IOException {
        if (!input.has(1)) {
            throw new IOException("is empty, with not even a capture's header");
        }
        if (input.has(Integer.BYTES)) {
            if (input.i32(0) == Pcapng.SECTION) {
                return new Pcapng(input);
            }
            if (input.orderBy(0, Pcap.MICROSECOND_MAGIC) || input.orderBy(0, Pcap.NANOSECOND_MAGIC)) {
                return new Pcap(input);
            }
            Compression.refuse(input);
            throw new IOException("not a pcap or pcapng capture (it starts with %02x %02x %02x %02x)"
                    .formatted(input.u8(0), input.u8(1), input.u8(2), input.u8(3)));
        }
        throw new IOException("cut short, or not a capture: it is too small for a header");
    }
}
