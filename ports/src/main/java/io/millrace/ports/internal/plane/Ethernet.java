package io.millrace.ports.internal.plane;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Vlans;

/** A reusable view of a frame's Ethernet header, with up to two VLAN tags. */
final class Ethernet {
    /** The tags of an untagged frame. A tag is never 0, since it starts with its protocol id. */
    static final long NO_TAGS = 0;

    private static final long IDS = 0x0000_0fff_0000_0fffL;
    private static final long PROTOCOL_IDS = 0xffff_0000_ffff_0000L;

    long destination;
    long source;
    /** The VLAN tags, without their priorities: the inner tag in the low half, and any outer tag in the high half. */
    long tags;

    int type;
    long payload;
    int payloadBytes;

    /** False if the frame ends within the header. */
    boolean wrap(long frame, int length) {
        int typeAt = Wire.ETH_TYPE;
        if (length < Wire.ETHERNET_BYTES) {
            return false;
        }
        destination = Memory.u48(frame + Wire.ETH_DST);
        source = Memory.u48(frame + Wire.ETH_SRC);
        tags = NO_TAGS;
        type = Memory.u16(frame + typeAt);
        while (Wire.isVlan(type) && tags >>> Integer.SIZE == 0) {
            if (length < typeAt + Wire.VLAN_BYTES + 2) {
                return false;
            }
            tags = tags << Integer.SIZE | (Memory.u32(frame + typeAt) & (PROTOCOL_IDS | IDS));
            typeAt += Wire.VLAN_BYTES;
            type = Memory.u16(frame + typeAt);
        }
        payload = frame + typeAt + 2;
        payloadBytes = length - typeAt - 2;
        return true;
    }

    /** The id in the outermost tag. */
    int vlan() {
        return vlanOf(tags);
    }

    /** 4 or 6 if the frame has a whole IP header, and else 0. */
    int ipVersion() {
        if (type == Wire.TYPE_IPV4) {
            return payloadBytes >= Wire.IPV4_BYTES ? 4 : 0;
        }
        return type == Wire.TYPE_IPV6 && payloadBytes >= Wire.IPV6_BYTES ? 6 : 0;
    }

    /** Only if it has an {@link #ipVersion}. */
    long dstHigh() {
        return type == Wire.TYPE_IPV4 ? 0 : Memory.i64(payload + Wire.IPV6_DST);
    }

    /** Only if it has an {@link #ipVersion}. */
    long dstLow() {
        return type == Wire.TYPE_IPV4
                ? Memory.u32(payload + Wire.IPV4_DST)
                : Memory.i64(payload + Wire.IPV6_DST + Long.BYTES);
    }

    static long withoutOuter(long tags) {
        return tags >>> Integer.SIZE == 0 ? NO_TAGS : tags & 0xffff_ffffL;
    }

    /** For one tag or none. */
    static long withOuter(int vlan, long tags) {
        return tags == NO_TAGS ? tagsOf(vlan) : tagsOf(vlan) << Integer.SIZE | tags;
    }

    static int vlanOf(long tags) {
        long outer = tags >>> Integer.SIZE;
        return tags == NO_TAGS ? Vlans.UNTAGGED : (int) ((outer != 0 ? outer : tags) & IDS);
    }

    static long tagsOf(int vlan) {
        return vlan == Vlans.UNTAGGED ? NO_TAGS : (long) Wire.TPID_CUSTOMER << 16 | vlan;
    }

    /** Writes a header, and returns where its payload starts. */
    static long write(long frame, long destination, long source, long tags, int type) {
        Memory.put48(frame + Wire.ETH_DST, destination);
        Memory.put48(frame + Wire.ETH_SRC, source);
        long at = frame + Wire.ETH_TYPE;
        for (int shift = Integer.SIZE; shift >= 0; shift -= Integer.SIZE) {
            if (tags >>> shift != 0) {
                Memory.put32(at, (int) (tags >>> shift));
                at += Wire.VLAN_BYTES;
            }
        }
        Memory.put16(at, type);
        return at + 2;
    }
}
