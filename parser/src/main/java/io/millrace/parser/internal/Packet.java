package io.millrace.parser.internal;

import io.millrace.parser.ParseStatus;

/** One packet in native memory, and what was found when it was last parsed. Reused; one thread at a time. */
public final class Packet {
    public static final int MAX_GROUPS = 3;

    public long address;
    /** The bytes that may be read and written. */
    public int length;
    /** Bytes that followed on the wire, but that a capture did not keep. */
    public int missing;
    /** Free bytes before {@link #address}. */
    public int headroom;

    public boolean ethernet;

    /** The address of a UDP header whose payload is known to be no tunnel, whatever its port; or 0. Edits do not move it. */
    public long plainUdp;

    public final Group[] groups = {new Group(), new Group(), new Group()};
    public int depth;
    public ParseStatus status = ParseStatus.OK;

    public void wrap(long address, int length, int headroom, boolean ethernet) {
        this.address = address;
        this.length = length;
        this.headroom = headroom;
        this.ethernet = ethernet;
        missing = 0;
        plainUdp = 0;
    }

    public ParseStatus parse() {
        ParseStatus result = FrameParser.parse(this);
        if (status != result) { // spares the collector's write barrier
            status = result;
        }
        return result;
    }

    /** Only after a parse that found a group. */
    public Group innermost() {
        return groups[depth - 1];
    }

    /**
     * Parses the packet quoted by the ICMP error in {@code error} into {@code quote}, with offsets in this packet. The
     * quote is sure of only 8 bytes at its {@code l4}, and is never descended into.
     *
     * @return false unless it holds a whole IP header of the error's family, and those 8 bytes where it has ports
     */
    public boolean parseQuote(Group error, Group quote) {
        quote.clear();
        int end = Math.min(length, error.ipEnd);
        int at = error.l4 + Wire.ICMP_BYTES;
        IpParser.parse(address, at, end, Integer.MAX_VALUE, error.ipVersion, quote);
        return quote.ipPayload != Tuple.ABSENT
                && TransportParser.parseQuoted(address, Math.min(end, quote.ipEnd), quote);
    }
}
