package io.millrace.ports.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u16;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.io.IOException;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;

/** The current frame of a capture, less the link headers that the parser does not know. Reused. */
public final class Frame {
    private static final int LOOPBACK_BYTES = 4;
    private static final int SLL_BYTES = 16;
    private static final int SLL_PROTOCOL = 14;
    private static final int SLL2_BYTES = 20;
    private static final int SLL2_PROTOCOL = 0;

    /** The packet's address, inside the input's window. */
    public long address;

    public int length;
    public int wireLength;
    public long timeNanos;
    public Link link = Link.ETHERNET;
    public boolean hasPacket;

    private final int[] vlans = new int[Tuple.MAX_VLANS];
    private int vlanCount;

    static int checkLength(long captured, long number) throws IOException {
        if (captured > Burst.MAX_PACKET_BYTES) {
            throw new IOException("corrupt: frame %d claims %d bytes, and the limit is %d"
                    .formatted(number, captured, Burst.MAX_PACKET_BYTES));
        }
        return (int) captured;
    }

    public List<Integer> cookedVlans() {
        return vlanCount == 0
                ? List.of()
                : Arrays.stream(vlans, 0, vlanCount).boxed().toList();
    }

    /**
     * Points this frame at the {@code captured} bytes at the input's offset, which must be inside the input's window.
     */
    void wrap(Input input, int offset, int captured, long original, int fcsBytes, LinkType type) {
        address = input.address(offset);
        wireLength = (int) Math.max(0, Math.min(Math.max(captured, original), Integer.MAX_VALUE) - fcsBytes);
        length = Math.min(captured, wireLength);
        link = type == LinkType.ETHERNET ? Link.ETHERNET : Link.IP;
        vlanCount = 0;
        hasPacket = switch (type) {
            case ETHERNET, RAW_IP -> true;
            case LOOPBACK -> !strip(LOOPBACK_BYTES) || isIpFamily(i32(address - LOOPBACK_BYTES));
            case SLL -> stripCooked(SLL_BYTES, SLL_PROTOCOL);
            case SLL2 -> stripCooked(SLL2_BYTES, SLL2_PROTOCOL);
        };
        Reference.reachabilityFence(input);
    }

    private boolean stripCooked(int headerBytes, int protocolAt) {
        if (!strip(headerBytes)) {
            return true;
        }
        int type = u16(address - headerBytes + protocolAt);
        while (Wire.isVlan(type) && vlanCount < vlans.length) {
            if (!strip(Wire.VLAN_BYTES)) {
                return true;
            }
            vlans[vlanCount++] = u16(address - Wire.VLAN_BYTES) & 0xfff;
            type = u16(address - 2);
        }
        return type == Wire.TYPE_IPV4 || type == Wire.TYPE_IPV6;
    }

    /** The family is in the byte order of the capturing host, which need not be the file's. The BSDs differ on IPv6. */
    private static boolean isIpFamily(int field) {
        int family = field >>> 16 == 0 ? field : Integer.reverseBytes(field);
        return family == 2 || family == 24 || family == 28 || family == 30;
    }

    /** Drops a header. If the frame ends inside it, leaves an empty packet and returns false. */
    private boolean strip(int bytes) {
        boolean whole = length >= bytes;
        address += Math.min(bytes, length);
        length = Math.max(0, length - bytes);
        wireLength = Math.max(0, wireLength - bytes);
        return whole;
    }
}
