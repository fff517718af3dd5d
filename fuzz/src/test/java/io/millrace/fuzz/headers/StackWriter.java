package io.millrace.fuzz.headers;

import static io.millrace.parser.HeaderGroup.ABSENT;

import io.millrace.fuzz.InternetChecksum;
import io.millrace.fuzz.headers.Stack.Framing;
import io.millrace.fuzz.headers.Stack.Network;
import io.millrace.fuzz.headers.Stack.Top;
import io.millrace.parser.Fragment;
import io.millrace.parser.TunnelType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * Writes a sound frame of any combination of headers, and notes what it put where. It shares no code with the parser, and
 * is fast enough for millions. Addresses and ports are few, so that frames meet each other's connections. The CRCs of
 * SCTP and RoCE are left 0.
 */
final class StackWriter {
    /** Each address is one of these, in IPv6 under 2001:db8::/96. */
    private static final int[] HOSTS = {0x0a00_0001, 0xc633_6401, 0xcb00_7101, 0x0a00_0002};

    private static final long IPV6_HIGH = 0x2001_0db8_0000_0000L;
    private static final int[] EXTENSIONS = {60, 43, 0};
    private static final Top[] QUOTED = {Top.UDP, Top.TCP, Top.SCTP, Top.ECHO};

    private final RandomGenerator random;
    private final byte[] bytes = new byte[2048];
    private final ByteBuffer out = ByteBuffer.wrap(bytes);
    private final List<Written> groups = new ArrayList<>();

    StackWriter(RandomGenerator random) {
        this.random = random;
    }

    byte[] write(Stack stack) {
        out.clear();
        groups.clear();
        writeGroup(stack);
        return Arrays.copyOf(bytes, out.position());
    }

    /** Of the last frame, outermost first. */
    List<Written> groups() {
        return groups;
    }

    private void writeGroup(Stack stack) {
        var group = new Written();
        groups.add(group);
        if (stack.framing() != Framing.BARE) {
            writeEthernet(stack, group);
        }
        if (stack.top() == Top.ARP) {
            out.putLong(0x0001_0800_0604_0001L).put(new byte[20]);
            return;
        }
        boolean ipv6 = stack.network().isIpv6();
        group.ipAt = out.position();
        group.ipVersion = ipv6 ? 6 : 4;
        group.protocol = switch (stack.top()) {
            case ECHO, ICMP_ERROR -> ipv6 ? 58 : 1;
            case IPIP -> stack.inner().network().isIpv6() ? 41 : 4;
            default -> stack.top().protocol;
        };
        group.source = Integer.toUnsignedLong(HOSTS[random.nextInt(HOSTS.length)]);
        group.destination = Integer.toUnsignedLong(HOSTS[random.nextInt(HOSTS.length)]);
        group.ttl = random.nextInt(8) == 7 ? random.nextInt(3) : 64;
        group.fragment = switch (stack.top()) {
            case FIRST_FRAGMENT -> Fragment.FIRST;
            case LATER_FRAGMENT -> Fragment.LATER;
            default -> Fragment.WHOLE;
        };
        if (ipv6) {
            writeIpv6(group, stack.network() == Network.IPV6_EXTENSIONS ? 1 + random.nextInt(3) : 0);
        } else {
            writeIpv4(group, stack.network() == Network.IPV4_OPTIONS ? 1 + random.nextInt(10) : 0);
        }
        int topAt = out.position();
        int checksumAt = stack.inner() == null ? writeTransport(stack.top(), group) : writeTunnel(stack, group);
        finish(group, topAt, checksumAt);
    }

    private void writeEthernet(Stack stack, Written group) {
        group.ethernetAt = out.position();
        group.vlans = stack.framing() == Framing.TAGGED ? 1 + random.nextInt(4) : 0;
        out.putChar((char) 0x0200).putInt(2).putChar((char) 0x0200).putInt(random.nextInt(2));
        for (int tag = group.vlans; tag > 0; tag--) {
            out.putChar((char) (tag > 1 && random.nextBoolean() ? 0x88a8 : 0x8100))
                    .putChar((char) 7);
        }
        out.putChar((char) (stack.top() == Top.ARP ? 0x0806 : etherType(stack)));
    }

    private void writeIpv4(Written group, int optionWords) {
        int fragment = switch (group.fragment) {
            case FIRST -> 0x2000;
            case LATER -> 3;
            case WHOLE -> random.nextInt(2) << 14;
        };
        out.put((byte) (0x45 + optionWords)).put((byte) random.nextInt(4)).putChar((char) 0);
        out.putChar((char) random.nextInt(2)).putChar((char) fragment);
        out.put((byte) group.ttl).put((byte) group.protocol).putChar((char) 0);
        out.putInt((int) group.source).putInt((int) group.destination);
        repeat(optionWords, 0x0101_0101);
    }

    private void writeIpv6(Written group, int extensions) {
        int last = group.fragment == Fragment.WHOLE ? group.protocol : 44;
        out.putInt(0x6000_0000 | random.nextInt(4) << 20).putChar((char) 0);
        out.put((byte) (extensions == 0 ? last : EXTENSIONS[extensions - 1])).put((byte) group.ttl);
        out.putLong(IPV6_HIGH).putLong(group.source).putLong(IPV6_HIGH).putLong(group.destination);
        for (int left = extensions - 1; left >= 0; left--) {
            int units = random.nextInt(2);
            out.put((byte) (left == 0 ? last : EXTENSIONS[left - 1]))
                    .put((byte) units)
                    .putChar((char) 0);
            repeat(1 + 2 * units, 0);
        }
        if (group.fragment != Fragment.WHOLE) {
            out.putInt(group.protocol << 24 | (group.fragment == Fragment.FIRST ? 1 : 24));
            out.putInt(random.nextInt(2));
        }
    }

    /** Returns where its checksum belongs, if it has one. */
    private int writeTransport(Top top, Written group) {
        int at = out.position();
        int checksumAt = ABSENT;
        switch (top) {
            case UDP, FIRST_FRAGMENT -> checksumAt = writeUdp(group, port());
            case ROCE -> {
                checksumAt = writeUdp(group, 4791);
                group.queuePair = random.nextInt(3);
                out.putInt(0x0400_ffff).putInt(group.queuePair).putInt(0).putInt(0);
            }
            case TCP -> {
                writePorts(group, port());
                int optionWords = random.nextInt(2) * random.nextInt(11);
                int flags = random.nextBoolean() ? random.nextInt(32) : 0x10;
                out.putInt(random.nextInt(2)).putInt(1);
                out.putInt(5 + optionWords << 28 | flags << 16 | 0xffff).putInt(0);
                repeat(optionWords, 0x0204_05b4);
                checksumAt = at + 16;
            }
            case SCTP -> {
                writePorts(group, port());
                repeat(2, 0);
            }
            case ECHO, ICMP_ERROR -> {
                writeIcmp(group, top == Top.ECHO);
                checksumAt = at + 2;
            }
            default -> repeat(2, 0x0102_0304);
        }
        // A first fragment's data is whole units of eight bytes.
        int payloadBytes = top == Top.FIRST_FRAGMENT ? 16 : random.nextInt(8) == 7 ? random.nextInt(300) : 0;
        Arrays.fill(bytes, out.position(), out.position() + payloadBytes, (byte) 0x5a);
        out.position(out.position() + payloadBytes);
        return checksumAt;
    }

    private void writeIcmp(Written group, boolean echo) {
        boolean ipv6 = group.ipVersion == 6;
        int reply = random.nextInt(2);
        group.transportAt = out.position();
        group.icmpType = echo ? (ipv6 ? 128 + reply : 8 - 8 * reply) : ipv6 ? 1 + random.nextInt(4) : 3 + 8 * reply;
        out.putInt(group.icmpType << 24).putInt(echo ? port() << 16 : 0);
        if (!echo) {
            writeGroup(new Stack(
                    Framing.BARE, ipv6 ? Network.IPV6 : Network.IPV4, QUOTED[random.nextInt(QUOTED.length)], null));
            groups.remove(groups.size() - 1);
        }
    }

    private int writeTunnel(Stack stack, Written group) {
        Top top = stack.top();
        int checksumAt = top.udpPort == 0 ? ABSENT : writeUdp(group, top.udpPort);
        int type = top.carriesEthernet ? 0x6558 : etherType(stack.inner());
        int id = 7 + random.nextInt(2);
        group.tunnel = top.tunnel;
        group.tunnelAt = top == Top.IPIP ? ABSENT : out.position();
        group.tunnelId = top == Top.IPIP ? ABSENT : top == Top.NVGRE ? id << 8 : id;
        switch (top.tunnel) {
            case VXLAN -> out.putInt(0x0800_0000).putInt(id << 8);
            case VXLAN_GPE ->
                out.putInt(0x0c00_0000 | (type == 0x0800 ? 1 : type == 0x86dd ? 2 : 3))
                        .putInt(id << 8);
            case GENEVE -> {
                int options = random.nextInt(3);
                out.putInt(options << 24 | type).putInt(id << 8);
                repeat(options, 0xffff_0100);
            }
            case GTPU -> writeGtpu(id);
            case NVGRE -> out.putInt(0x2000_6558).putInt(id << 8);
            case GRE -> checksumAt = writeGre(group, type);
            case IPIP, NONE -> {}
        }
        writeGroup(stack.inner());
        if (top.tunnel == TunnelType.GTPU) {
            out.putChar(group.tunnelAt + 2, (char) (out.position() - group.tunnelAt - 8));
        }
        return checksumAt;
    }

    private void writeGtpu(int id) {
        int extras = random.nextInt(3);
        out.putInt((0x30 + 2 * extras) << 24 | 0xff_0000).putInt(id);
        repeat(Math.min(extras, 1), extras == 2 ? 0x85 : 0);
        repeat(extras / 2, 0x0110_0100);
    }

    private int writeGre(Written group, int type) {
        boolean summed = random.nextBoolean();
        boolean keyed = random.nextBoolean();
        // Ethernet with only a key is NVGRE.
        boolean numbered = random.nextBoolean() || (keyed && !summed && type == 0x6558);
        out.putInt((summed ? 1 << 31 : 0) | (keyed ? 1 << 29 : 0) | (numbered ? 1 << 28 : 0) | type);
        repeat(summed ? 1 : 0, 0);
        repeat(keyed ? 1 : 0, (int) group.tunnelId);
        repeat(numbered ? 1 : 0, 1);
        group.tunnelId = keyed ? group.tunnelId : ABSENT;
        return summed ? group.tunnelAt + 4 : ABSENT;
    }

    private int writeUdp(Written group, int destinationPort) {
        writePorts(group, destinationPort);
        out.putInt(0);
        return group.transportAt + 6;
    }

    private void writePorts(Written group, int destinationPort) {
        group.transportAt = out.position();
        group.sourcePort = port();
        group.destinationPort = destinationPort;
        out.putChar((char) group.sourcePort).putChar((char) destinationPort);
    }

    /** Lengths and checksums, once all that they cover is written. */
    private void finish(Written group, int topAt, int checksumAt) {
        int topBytes = out.position() - topAt;
        group.ipLength = out.position() - group.ipAt;
        if (group.protocol == 17 && checksumAt != ABSENT) {
            out.putChar(topAt + 4, (char) topBytes);
        }
        if (checksumAt != ABSENT) {
            int addressBytes = group.ipVersion == 4 ? 8 : 32;
            int addressesAt = group.ipAt + (group.ipVersion == 4 ? 12 : 8);
            int pseudoHeader = group.protocol == 1 || group.protocol == 47
                    ? 0
                    : InternetChecksum.sum(bytes, addressesAt, addressBytes) + group.protocol + topBytes;
            char checksum = InternetChecksum.of(pseudoHeader + InternetChecksum.sum(bytes, topAt, topBytes));
            out.putChar(checksumAt, checksum == 0 && group.protocol == 17 ? 0xffff : checksum);
        }
        if (group.ipVersion == 6) {
            out.putChar(group.ipAt + 4, (char) (group.ipLength - 40));
        } else {
            out.putChar(group.ipAt + 2, (char) group.ipLength);
            out.putChar(
                    group.ipAt + 10, InternetChecksum.of(InternetChecksum.sum(bytes, group.ipAt, topAt - group.ipAt)));
        }
    }

    private void repeat(int words, int word) {
        for (int i = 0; i < words; i++) {
            out.putInt(word);
        }
    }

    private int port() {
        return 5000 + random.nextInt(2);
    }

    private static int etherType(Stack stack) {
        return stack.network().isIpv6() ? 0x86dd : 0x0800;
    }
}
