package io.millrace.fuzz.jazzer;

import static io.millrace.fuzz.jazzer.Checks.holds;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** What must hold of the frames that a dataplane sends, given those that it has received. */
final class Departures {
    private static final List<String> GATEWAYS = List.of("0a000001", "fd000000000000000000000000000001");
    private static final int TWO_TAGS_END = 22;
    /** Translation changes nothing past a TCP header, save in the quote of an ICMP error. */
    private static final int TRANSLATED_BYTES = 20;

    /** As text, which can be searched. */
    private final List<String> received = new ArrayList<>();

    private boolean receivedTooBig;
    private boolean sawDiscovery;
    /** The engine holds a fragment that is early, and sends it with the first of its packet. */
    private boolean mayHoldFragments;

    private FencedLink from;
    private Datagram cause;

    void arrived(FencedLink on, byte[] frame) {
        received.add(new String(frame, ISO_8859_1));
        from = on;
        cause = Datagram.in(frame, on.ethernet);
        receivedTooBig |= cause != null && isTooBig(cause);
    }

    /** What leaves from now on is not due to the last arrival alone. */
    void forgetCause() {
        mayHoldFragments |= cause != null && cause.fragmentOffset > 0;
        cause = null;
    }

    /** Whether any ARP or neighbour discovery has left that the dataplane made itself. */
    boolean sawDiscovery() {
        return sawDiscovery;
    }

    void check(FencedLink link, List<byte[]> frames) {
        List<Datagram> pieces = new ArrayList<>();
        for (byte[] frame : frames) {
            Datagram ip = Datagram.in(frame, link.ethernet);
            try {
                check(link, frame, ip);
            } catch (AssertionError e) {
                throw new AssertionError(link.name + " sent " + HexFormat.of().formatHex(frame), e);
            }
            if (ip != null && ip.v4 && (ip.moreFragments || ip.fragmentOffset > 0)) {
                pieces.add(ip);
            }
        }
        boolean split = pieces.size() > 1 && cause != null && !mayHoldFragments;
        if (split && link.name.equals("wan") && !from.name.equals("tunnelled")) {
            checkPieces(pieces);
        }
    }

    private void check(FencedLink link, byte[] frame, Datagram ip) {
        int l3 = link.ethernet ? Datagram.networkOffset(frame) : 0;
        if (ip == null) {
            if (link.ethernet && !isPassedOn(frame, l3)) {
                sawDiscovery = true;
                checkArp(frame, l3);
            }
        } else if (link == from && isPingForGateway() && ip.icmpType() == (ip.v4 ? 0 : 129)) {
            checkPong(ip);
        } else if (isPassedOn(frame, l3)) {
            holds(!ip.v4 || ip.end() - l3 <= FencedLink.MTU, "a packet fits its link"); // discovery is relayed as it is
        } else {
            holds(ip.end() - l3 <= FencedLink.MTU && ip.end() <= frame.length, "a packet is whole, and fits its link");
            if (!ip.v4 && ip.ttl() == 255 && (ip.icmpType() == 135 || ip.icmpType() == 136) && l3 <= TWO_TAGS_END) {
                sawDiscovery = true;
                checkDiscovery(ip);
            } else if (isTooBig(ip) && !receivedTooBig) {
                checkTooBig(ip);
            }
        }
    }

    private boolean isPassedOn(byte[] frame, int l3) {
        String packet = new String(frame, ISO_8859_1).substring(Math.min(l3, frame.length));
        return received.stream().anyMatch(each -> each.contains(packet));
    }

    private boolean isPingForGateway() {
        return cause != null
                && (from.name.equals("routed") || from.name.equals("bare"))
                && cause.icmpType() == (cause.v4 ? 8 : 128)
                && GATEWAYS.contains(HexFormat.of().formatHex(cause.slice(cause.destination, cause.addressBytes)));
    }

    /** RFC 826. */
    private static void checkArp(byte[] frame, int arp) {
        ByteBuffer bytes = ByteBuffer.wrap(frame);
        holds(frame.length == 60 && bytes.getLong(arp - 2) == 0x0806_0001_0800_0604L, "it is ARP, padded");
        holds(isStation(frame, 6) && sameBytes(frame, 6, frame, arp + 8, 6), "ARP names the station that sends it");
        holds(bytes.getChar(arp + 6) == 1 || bytes.getChar(arp + 6) == 2, "ARP asks or answers");
        if (bytes.getChar(arp + 6) == 2) {
            holds(isStation(frame, 0) && sameBytes(frame, 0, frame, arp + 18, 6), "an answer goes to its asker");
        } else {
            holds((frame[arp + 24] & 0xf0) != 224 && bytes.getInt(arp + 24) != -1, "no group is asked for");
        }
    }

    /** RFC 4861, 7.1. */
    private static void checkDiscovery(Datagram ip) {
        boolean asks = ip.icmpType() == 135;
        boolean toGroup = ip.u8(ip.destination) == 0xff;
        holds(ip.end() == ip.bytes.length && ip.end() - ip.l4 == 32, "discovery has one option");
        holds(ip.u8(ip.l4 + 1) == 0 && ip.hasRightTransportChecksum(), "its code and checksum are right");
        holds(ip.u8(ip.source) != 0xff && ip.u8(ip.l4 + 8) != 0xff, "neither its source nor its target is a group");
        holds(ip.u16(ip.l4 + 24) == (asks ? 0x0101 : 0x0201), "its option is a MAC");
        holds(isStation(ip.bytes, 6) && sameBytes(ip.bytes, 6, ip.bytes, ip.l4 + 26, 6), "that MAC is its sender's");
        holds(toGroup ? ip.u16(0) == 0x3333 : isStation(ip.bytes, 0), "its two destinations agree");
        holds(asks || toGroup == ((ip.u8(ip.l4 + 4) & 0x40) == 0), "only an answer to one host is marked solicited");
    }

    private void checkPong(Datagram pong) {
        holds(pong.end() >= pong.l4 + 8 && pong.end() <= pong.bytes.length, "a pong states its length");
        holds(pong.end() == cause.end() && !pong.moreFragments, "a pong is as long as its ping");
        holds(
                sameBytes(pong.bytes, pong.l4 + 4, cause.bytes, cause.l4 + 4, pong.end() - pong.l4 - 4),
                "a pong returns its ping's data");
        holds(
                sameBytes(pong.bytes, pong.source, cause.bytes, cause.destination, pong.addressBytes)
                        && sameBytes(pong.bytes, pong.destination, cause.bytes, cause.source, pong.addressBytes),
                "a pong has its ping's addresses, swapped");
        holds(
                !from.ethernet || (isStation(pong.bytes, 0) && sameBytes(pong.bytes, 0, cause.bytes, 6, 6)),
                "a pong goes to the one station that asked");
        holds(pong.hasRightHeaderChecksum() == cause.hasRightHeaderChecksum(), "its header is as sound as the ping's");
        holds(pong.hasRightTransportChecksum() == cause.hasRightTransportChecksum(), "it is as sound as the ping");
    }

    /** RFC 1812, 4.3.2, and RFC 4443, 2.4. */
    private static void checkTooBig(Datagram error) {
        holds(error.hasRightHeaderChecksum() && error.hasRightTransportChecksum(), "an error's checksums are right");
        holds(error.end() - error.l3 <= (error.v4 ? 576 : 1280), "an error fits any link");
        holds(error.i32(error.l4 + 4) > 0 && error.i32(error.l4 + 4) <= FencedLink.MTU, "an error names an MTU");
        holds(error.u8(error.l4 + 8) >> 4 == (error.v4 ? 4 : 6), "an error quotes a packet");
        holds(error.u8(error.destination) < (error.v4 ? 224 : 255), "an error goes to one host");
        holds(error.l3 == 0 || (error.bytes[0] & 1) == 0, "an error goes to one station");
    }

    private void checkPieces(List<Datagram> pieces) {
        int at = cause.l4;
        for (Datagram piece : pieces) {
            int bytes = piece.end() - piece.l4;
            int skipped = at == cause.l4 ? TRANSLATED_BYTES : 0;
            boolean last = piece == pieces.get(pieces.size() - 1);
            holds(piece.fragmentOffset == cause.fragmentOffset + at - cause.l4, "each piece follows the one before");
            holds(piece.moreFragments == (!last || cause.moreFragments), "only the last piece ends the packet");
            holds(piece.hasRightHeaderChecksum() || !cause.hasRightHeaderChecksum(), "a piece's checksum is right");
            holds(
                    cause.proto == Datagram.ICMP
                            || sameBytes(piece.bytes, piece.l4 + skipped, cause.bytes, at + skipped, bytes - skipped)
                            || (last && cause.proto == Datagram.UDP && cause.u16(cause.l4 + 2) == 4791), // RoCE's CRC
                    "a piece carries its part of the packet");
            at += bytes;
        }
        holds(at == (cause.end() == cause.l3 ? cause.bytes.length : cause.end()), "the pieces carry all of the packet");
    }

    private static boolean isTooBig(Datagram ip) {
        return ip.v4 ? ip.icmpType() == 3 && ip.u8(ip.l4 + 1) == 4 : ip.icmpType() == 2;
    }

    private static boolean isStation(byte[] frame, int mac) {
        return (frame[mac] & 1) == 0 && !sameBytes(frame, mac, new byte[6], 0, 6);
    }

    private static boolean sameBytes(byte[] one, int at, byte[] other, int otherAt, int count) {
        return count <= 0 || Arrays.equals(one, at, at + count, other, otherAt, otherAt + count);
    }
}
