package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Results.GO_ON;
import static io.millrace.vm.internal.Results.TUNNEL_OPTION;
import static io.millrace.vm.internal.Results.WRONG_TUNNEL;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Field;

/** Takes a packet out of its outermost tunnel. Flags, options and ECN are checked for each packet, never by flow. */
final class Unwrapper {
    private static final Slot ECN = Slot.of(Field.IP_ECN);
    private static final int GENEVE_BYTES = 8;
    private static final int GENEVE_VERSION = 0xc0;
    private static final int GENEVE_IS_CONTROL = 0x80;
    private static final int GENEVE_OPTION_WORDS = 0x1f;
    private static final int GPE_VERSION_AND_OAM = 0x31;

    private Unwrapper() {}

    static int unwrap(Packet packet, TunnelType type, FieldWriter writer) {
        Group outer = packet.groups[0];
        if (outer.tunnel != type || packet.depth < 2) {
            return WRONG_TUNNEL;
        }
        Group inner = packet.groups[1];
        int refusal = checkHeader(packet.address, outer, inner);
        if (refusal != GO_ON) {
            return refusal;
        }
        if (type == TunnelType.GENEVE && Ip.hasWrongUdpChecksum(packet, outer)) { // RFC 8926, 3.3; VXLAN may ignore it
            return Results.BAD_TRANSPORT_HEADER;
        }
        int outerEcn = Ip.ecn(packet.address, outer);
        int innerEcn = inner.l3 == ABSENT ? Ip.NOT_ECT : Ip.ecn(packet.address, inner);
        if (outerEcn == Ip.CE && innerEcn == Ip.NOT_ECT) {
            return Results.ECN_NOT_CAPABLE;
        }
        Room.trimPadding(packet);
        Room.splice(packet, 0, -outer.inner);
        packet.ethernet = outer.innerIsEthernet;
        packet.parse();
        // RFC 6040, 4.2: the stronger of CE, ECT(1) and ECT(0) wins.
        boolean stronger = outerEcn == Ip.CE ? innerEcn != Ip.CE : outerEcn == Ip.ECT_1 && innerEcn == Ip.ECT_0;
        return stronger ? writer.set(packet, ECN, 0, outerEcn) : GO_ON;
    }

    private static int checkHeader(long base, Group outer, Group inner) {
        long header = base + outer.tunnelHeader;
        return switch (outer.tunnel) {
            case VXLAN -> (u8(header) & Template.VXLAN_HAS_VNI) == 0 ? WRONG_TUNNEL : GO_ON;
            case VXLAN_GPE -> (u8(header) & GPE_VERSION_AND_OAM) != 0 ? TUNNEL_OPTION : GO_ON;
            case GENEVE -> isPlainGeneve(header, base + outer.inner) ? GO_ON : TUNNEL_OPTION;
            case NVGRE -> inner.vlans != 0 ? WRONG_TUNNEL : GO_ON; // RFC 7637, 3.3
            default -> GO_ON;
        };
    }

    /** RFC 8926, 3.4 and 3.5. No option is understood, so a critical one is refused, whatever the C bit says. */
    private static boolean isPlainGeneve(long header, long end) {
        if ((u8(header) & GENEVE_VERSION) != 0 || (u8(header + 1) & GENEVE_IS_CONTROL) != 0) {
            return false;
        }
        long option = header + GENEVE_BYTES;
        while (option < end && (u8(option + 2) & Wrap.OPTION_IS_CRITICAL) == 0) {
            option += Wrap.OPTION_HEADER_BYTES + 4L * (u8(option + 3) & GENEVE_OPTION_WORDS);
        }
        return option == end;
    }
}
