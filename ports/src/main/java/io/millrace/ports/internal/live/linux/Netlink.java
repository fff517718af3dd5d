package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.hash.internal.Scratch;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Asks about the interfaces of the network namespace in which it was made: rtnetlink(7). One thread at a time. */
public class Netlink implements Resource {
    private static final int AF_NETLINK = 16;
    private static final int RTMGRP_LINK = 1;
    private static final int NLMSG_ERROR = 2;
    private static final int RTM_SETLINK = 19;
    private static final int RTM_GETLINK = 18;
    private static final int NLM_F_REQUEST = 1;
    private static final int NLM_F_ACK = 4;
    private static final int IFF_UP = 1;
    private static final int SOL_NETLINK = 270;
    private static final int NETLINK_CAP_ACK = 10;
    private static final int NETLINK_EXT_ACK = 11;

    // struct nlmsghdr, struct ifinfomsg, and then attributes
    private static final int MESSAGE_TYPE = 4;
    private static final int MESSAGE_FLAGS = 6;
    private static final int ERROR = 16;
    private static final int LINK_TYPE = 18;
    private static final int LINK_INDEX = 20;
    private static final int LINK_FLAGS = 24;
    private static final int LINK_CHANGE = 28;
    private static final int ATTRIBUTES = 32;
    private static final int ATTRIBUTE_HEADER = 4;
    private static final int ATTRIBUTE_TYPE_MASK = 0x3fff;
    private static final int NAME_BYTES = 16;

    // struct nlmsgerr, with only the header of the request, and then attributes
    private static final int ERROR_ATTRIBUTES = 36;
    private static final int NLMSGERR_ATTR_MSG = 1;

    private static final int IFLA_ADDRESS = 1;
    private static final int IFLA_IFNAME = 3;
    private static final int IFLA_MTU = 4;
    private static final int IFLA_LINKINFO = 18;
    private static final int IFLA_STATS64 = 23;
    private static final int IFLA_XDP = 43;
    private static final int IFLA_INFO_KIND = 1;
    private static final int IFLA_INFO_DATA = 2;
    private static final int IFLA_XDP_FD = 1;
    private static final int IFLA_XDP_FLAGS = 3;
    private static final int IFLA_XDP_PROG_ID = 4;
    private static final int IFLA_TUN_TYPE = 3;
    private static final int IFLA_TUN_PI = 4;
    private static final int IFLA_TUN_VNET_HDR = 5;
    private static final int IFLA_TUN_MULTI_QUEUE = 7;
    private static final int IFLA_TUN_NUM_QUEUES = 8;
    private static final int IFLA_TUN_NUM_DISABLED_QUEUES = 9;

    private static final int XDP_FLAGS_UPDATE_IF_NOEXIST = 1;
    private static final int XDP_FLAGS_DRV_MODE = 4;
    private static final int NO_PROGRAM = -1;

    // struct rtnl_link_stats64
    private static final int TX_DROPPED = 7 * Long.BYTES;
    private static final int RX_MISSED_ERRORS = 15 * Long.BYTES;

    private static final int MAX_MESSAGE_BYTES = 1 << 16;
    private static final int MAX_NOTIFICATIONS_AT_ONCE = 1024;
    private static final ByteBuffer ABSENT = Struct.of(RX_MISSED_ERRORS + Long.BYTES);

    private final Scratch memory = new Scratch(MAX_MESSAGE_BYTES);
    private final ByteBuffer message = memory.buffer().order(ByteOrder.nativeOrder());
    private final Fd requests;
    private final Fd notifications;

    public Netlink() throws SystemException {
        try (var opened = new Resources()) {
            requests = opened.add(Fd.rawSocket(AF_NETLINK));
            requests.set(SOL_NETLINK, NETLINK_CAP_ACK, 1);
            requests.set(SOL_NETLINK, NETLINK_EXT_ACK, 1);
            notifications = opened.add(Fd.rawSocket(AF_NETLINK));
            notifications.bind(Struct.ofInts(0, 0, RTMGRP_LINK).putShort(0, (short) AF_NETLINK));
            opened.handOver();
        }
    }

    /** A descriptor that is readable after any interface has changed, until {@link #discardNotifications}. */
    public int notificationFd() {
        return notifications.number;
    }

    public void discardNotifications() {
        int skipped = 0;
        while (skipped < MAX_NOTIFICATIONS_AT_ONCE && Libc.recv(notifications.number, memory.address, 1, 0) >= 0) {
            skipped++;
        }
    }

    public @Nullable Nic find(String name) throws SystemException {
        try {
            return parse(request(RTM_GETLINK, NLM_F_REQUEST, name, 0, new byte[0]));
        } catch (SystemException e) {
            if (e.errno == Errno.ENODEV) {
                return null;
            }
            throw e;
        }
    }

    public void enable(String name) throws SystemException {
        request(RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK, name, IFF_UP, new byte[0]);
    }

    /** Runs a program in an interface's driver until {@link #detachXdp}, even if the process dies. */
    public void attachXdp(String name, Fd program) throws SystemException {
        setXdp(name, program.number, XDP_FLAGS_DRV_MODE | XDP_FLAGS_UPDATE_IF_NOEXIST);
    }

    public void detachXdp(String name) throws SystemException {
        setXdp(name, NO_PROGRAM, XDP_FLAGS_DRV_MODE);
    }

    private void setXdp(String name, int program, int flags) throws SystemException {
        int intBytes = ATTRIBUTE_HEADER + Integer.BYTES;
        ByteBuffer xdp = Struct.of(ATTRIBUTE_HEADER + 2 * intBytes);
        xdp.putChar((char) xdp.capacity()).putChar((char) IFLA_XDP);
        xdp.putChar((char) intBytes).putChar((char) IFLA_XDP_FD).putInt(program);
        xdp.putChar((char) intBytes).putChar((char) IFLA_XDP_FLAGS).putInt(flags);
        request(RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK, name, 0, Struct.bytes(xdp));
    }

    /**
     * Sends a request and returns the length of the reply. The kernel queues the reply before the send returns, so
     * there is no need to wait.
     */
    private int request(int type, int flags, String name, int linkFlagsToSet, byte[] attributes)
            throws SystemException {
        int afterName = ATTRIBUTES + ATTRIBUTE_HEADER + NAME_BYTES;
        int bytes = afterName + attributes.length;
        message.put(0, new byte[bytes])
                .putInt(0, bytes)
                .putShort(MESSAGE_TYPE, (short) type)
                .putShort(MESSAGE_FLAGS, (short) flags)
                .putInt(LINK_FLAGS, linkFlagsToSet)
                .putInt(LINK_CHANGE, linkFlagsToSet)
                .putShort(ATTRIBUTES, (short) (ATTRIBUTE_HEADER + NAME_BYTES))
                .putShort(ATTRIBUTES + 2, (short) IFLA_IFNAME)
                .put(ATTRIBUTES + ATTRIBUTE_HEADER, name.getBytes(UTF_8))
                .put(afterName, attributes);
        check("netlink", Libc.send(requests.number, memory.address, bytes, 0));
        long answer = check("netlink", Libc.recv(requests.number, memory.address, MAX_MESSAGE_BYTES, 0));
        if (message.getShort(MESSAGE_TYPE) == NLMSG_ERROR && message.getInt(ERROR) != 0) {
            var details = Attributes.in(message.slice(ERROR_ATTRIBUTES, (int) answer - ERROR_ATTRIBUTES));
            throw new SystemException("netlink", -message.getInt(ERROR), details.text(NLMSGERR_ATTR_MSG));
        }
        return (int) answer;
    }

    private Nic parse(int bytes) {
        var link = Attributes.in(message.slice(ATTRIBUTES, bytes - ATTRIBUTES));
        var info = Attributes.in(link.get(IFLA_LINKINFO));
        String kind = info.text(IFLA_INFO_KIND);
        var tun = Attributes.in(kind.equals("tun") ? info.get(IFLA_INFO_DATA) : Struct.of(0));
        return new Nic(
                message.getInt(LINK_INDEX),
                message.getChar(LINK_TYPE),
                message.getInt(LINK_FLAGS),
                link.get(IFLA_MTU).getInt(0),
                mac(link.get(IFLA_ADDRESS)),
                kind,
                Attributes.in(link.get(IFLA_XDP)).get(IFLA_XDP_PROG_ID).getInt(0),
                kind.equals("tun") ? tunFlags(tun) : 0,
                tun.get(IFLA_TUN_NUM_QUEUES).getInt(0)
                        + tun.get(IFLA_TUN_NUM_DISABLED_QUEUES).getInt(0),
                kind.equals("tun") ? link.get(IFLA_STATS64).getLong(TX_DROPPED) : 0,
                link.get(IFLA_STATS64).getLong(RX_MISSED_ERRORS));
    }

    private static long mac(ByteBuffer address) {
        address.order(ByteOrder.BIG_ENDIAN);
        return address.limit() == 6 ? (long) address.getChar(0) << 32 | Integer.toUnsignedLong(address.getInt(2)) : 0;
    }

    private static int tunFlags(Attributes tun) {
        return tun.get(IFLA_TUN_TYPE).get(0)
                | (tun.get(IFLA_TUN_PI).get(0) != 0 ? 0 : Tun.IFF_NO_PI)
                | (tun.get(IFLA_TUN_VNET_HDR).get(0) != 0 ? Tun.IFF_VNET_HDR : 0)
                | (tun.get(IFLA_TUN_MULTI_QUEUE).get(0) != 0 ? Tun.IFF_MULTI_QUEUE : 0);
    }

    @Override
    public void close() {
        requests.close();
        notifications.close();
    }

    /** A run of type-length-value attributes. One that is absent reads as zeros. */
    private record Attributes(Map<Integer, ByteBuffer> byType) {
        static Attributes in(ByteBuffer run) {
            run.order(ByteOrder.nativeOrder());
            var byType = new HashMap<Integer, ByteBuffer>();
            for (int at = 0; at + ATTRIBUTE_HEADER <= run.limit(); ) {
                int bytes = run.getChar(at);
                if (bytes < ATTRIBUTE_HEADER || at + bytes > run.limit()) {
                    break;
                }
                int type = run.getChar(at + 2) & ATTRIBUTE_TYPE_MASK;
                byType.put(type, run.slice(at + ATTRIBUTE_HEADER, bytes - ATTRIBUTE_HEADER));
                at += (bytes + 3) & ~3;
            }
            return new Attributes(byType);
        }

        String text(int type) {
            return UTF_8.decode(get(type)).toString().trim();
        }

        ByteBuffer get(int type) {
            return byType.getOrDefault(type, ABSENT).duplicate().order(ByteOrder.nativeOrder());
        }
    }
}
