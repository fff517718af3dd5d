package io.millrace.parser.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;

/**
 * A shortcut past the parser for the commonest shape: untagged Ethernet, IPv4 with no options, and whole TCP or UDP
 * that is no tunnel. Every header is then at a fixed offset. It accepts only what {@link FrameParser} finds sound, and
 * writes the key that {@link Keys#write} would; KeyPropertiesTest holds it to both.
 */
public final class PlainFrame {
    public static final int IP = Wire.ETHERNET_BYTES;
    public static final int TRANSPORT = IP + Wire.IPV4_BYTES;

    /** The EtherType, then version 4 with a header of five words. */
    private static final int IPV4_NO_OPTIONS = Wire.TYPE_IPV4 << 8 | 0x45;

    private static final int FRAGMENT_BITS = (Wire.IPV4_MF | Wire.IPV4_OFFSET_MASK) << 16;

    private PlainFrame() {}

    /** Writes the two words of the packet's key if it has this shape. */
    public static boolean writeKey(long descriptor, long key) {
        long frame = Descriptor.address(descriptor);
        int length = Descriptor.length(descriptor);
        int ingress = Descriptor.portAndLink(descriptor);
        if (length < TRANSPORT + Wire.UDP_BYTES || ingress >= Descriptor.BARE_IP) {
            return false;
        }
        if (i32(frame + Wire.ETH_TYPE) >>> 8 != IPV4_NO_OPTIONS) {
            return false;
        }
        int payload = transportBytes(frame);
        // With the TTL masked out, anything but the bare protocol is a fragment.
        int proto = i32(frame + IP + Wire.IPV4_FRAGMENT) & (FRAGMENT_BITS | 0xff);
        if (payload > length - TRANSPORT
                || !(proto == Wire.TCP
                        ? isSoundTcp(frame, payload)
                        : proto == Wire.UDP && isPlainUdp(frame, payload))) {
            return false;
        }
        putLong(key, Keys.plainHead(i32(frame + TRANSPORT), proto, ingress));
        putLong(key + 8, i64(frame + IP + Wire.IPV4_SRC));
        return true;
    }

    public static boolean isTcp(long frame) {
        return u8(frame + IP + Wire.IPV4_PROTO) == Wire.TCP;
    }

    public static boolean isOnLastHop(long frame) {
        return u8(frame + IP + Wire.IPV4_TTL) <= 1;
    }

    /** By the IP length, so without padding. */
    public static int transportBytes(long frame) {
        return u16(frame + IP + Wire.IPV4_LENGTH) - Wire.IPV4_BYTES;
    }

    private static boolean isSoundTcp(long frame, int payload) {
        if (payload < Wire.TCP_BYTES) {
            return false;
        }
        int headerBytes = u8(frame + TRANSPORT + Wire.TCP_DATA_OFFSET) >> 4 << 2;
        return headerBytes >= Wire.TCP_BYTES && headerBytes <= payload;
    }

    private static boolean isPlainUdp(long frame, int payload) {
        return payload >= Wire.UDP_BYTES
                && u16(frame + TRANSPORT + Wire.UDP_LENGTH) == payload
                && !Wire.isParsedUdpPort(u16(frame + TRANSPORT + Wire.DST_PORT));
    }
}
