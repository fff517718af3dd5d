package io.millrace.ports;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;

/** ARP and neighbour discovery frames, written from RFC 826 and RFC 4861 apart from the code under test. */
final class DiscoveryFrames {
    static final String BROADCAST = "ff:ff:ff:ff:ff:ff";
    static final int ROUTER = 0x80;
    static final int SOLICITED = 0x40;
    static final int OVERRIDE = 0x20;

    private static final String NO_MAC = "00:00:00:00:00:00";

    private DiscoveryFrames() {}

    /** ARP or a solicitation, by the addresses. */
    static byte[] question(String mac, String from, String target) {
        if (!target.contains(":")) {
            return arp(1, mac, from, BROADCAST, NO_MAC, target);
        }
        byte[] group = address("ff02::1:ff00:0");
        System.arraycopy(address(target), 13, group, 13, 3);
        String groupMac = "33:33:" + HexFormat.ofDelimiter(":").formatHex(group, 12, 16);
        return discovery(mac, groupMac, from, group, 135, 0, target, !from.equals("::"));
    }

    /** {@code flags} are for IPv6. */
    static byte[] answer(String mac, String from, String toMac, String to, int flags) {
        return from.contains(":")
                ? discovery(mac, toMac, from, address(to), 136, flags, from, true)
                : arp(2, mac, from, toMac, toMac, to);
    }

    static byte[] announcement(String mac, String own, int flags) {
        return own.contains(":") ? answer(mac, own, "33:33:00:00:00:01", "ff02::1", flags) : question(mac, own, own);
    }

    static byte[] tagged(int vlan, byte[] frame) {
        return ByteBuffer.allocate(frame.length + 4)
                .put(frame, 0, 12)
                .putInt(0x8100_0000 | vlan)
                .put(frame, 12, frame.length - 12)
                .array();
    }

    /** To Ethernet's least size. */
    static byte[] padded(byte[] frame) {
        return Arrays.copyOf(frame, Math.max(60, frame.length));
    }

    static String sourceMac(byte[] frame) {
        return HexFormat.ofDelimiter(":").formatHex(frame, 6, 12);
    }

    private static byte[] arp(int operation, String mac, String from, String toMac, String targetMac, String to) {
        return ByteBuffer.allocate(42)
                .put(mac(toMac))
                .put(mac(mac))
                .put(HexFormat.of().parseHex("0806000108000604"))
                .putShort((short) operation)
                .put(mac(mac))
                .put(address(from))
                .put(mac(targetMac))
                .put(address(to))
                .array();
    }

    private static byte[] discovery(
            String mac, String toMac, String from, byte[] to, int type, int flags, String target, boolean withMac) {
        int bytes = withMac ? 32 : 24;
        ByteBuffer frame = ByteBuffer.allocate(54 + bytes)
                .put(mac(toMac))
                .put(mac(mac))
                .putShort((short) 0x86dd)
                .putInt(6 << 28)
                .putInt(bytes << 16 | 58 << 8 | 255)
                .put(address(from))
                .put(to)
                .putInt(type << 24)
                .putInt(flags << 24)
                .put(address(target));
        if (withMac) {
            frame.put((byte) (type == 135 ? 1 : 2)).put((byte) 1).put(mac(mac));
        }
        int sum = 58 + bytes;
        for (int at = 22; at < frame.capacity(); at += 2) {
            sum += frame.getChar(at);
        }
        return frame.putShort(56, (short) (0xffff - sum % 0xffff)).array();
    }

    private static byte[] mac(String text) {
        return HexFormat.ofDelimiter(":").parseHex(text);
    }

    private static byte[] address(String literal) {
        try {
            return InetAddress.getByName(literal.contains(":") ? "[" + literal + "]" : "[::ffff:" + literal + "]")
                    .getAddress();
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }
}
