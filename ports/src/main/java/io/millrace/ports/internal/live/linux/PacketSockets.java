package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;

/** Sets up AF_PACKET sockets: packet(7). */
public final class PacketSockets {
    private static final int AF_PACKET = 17;
    private static final int SOL_PACKET = 263;
    private static final int ETH_P_ALL = 3;
    private static final int ADDRESS_BYTES = 20;
    private static final int ADDRESS_PROTOCOL = 2;
    private static final int ADDRESS_INDEX = 4;

    private static final int ADD_MEMBERSHIP = 1;
    private static final int RX_RING = 5;
    private static final int STATISTICS = 6;
    private static final int COPY_THRESH = 7;
    private static final int VERSION = 10;
    private static final int RESERVE = 12;
    private static final int TX_RING = 13;
    private static final int LOSS = 14;
    private static final int VNET_HDR = 15;
    private static final int FANOUT = 18;
    private static final int IGNORE_OUTGOING = 23;
    private static final int SO_ATTACH_FILTER = 26;
    private static final int SO_DETACH_FILTER = 27;

    private static final int MR_PROMISC = 1;
    /** Version 3 hands over whole blocks on a timer, which costs a lone packet a millisecond. */
    private static final int TPACKET_V2 = 1;

    private static final int FANOUT_UNIQUE_ID = 0x2000;
    private static final int FANOUT_IGNORE_OUTGOING = 0x4000;
    private static final int BPF_RETURN_ZERO = 0x06;
    /** A whole number of pages of any size. */
    private static final int BLOCK_BYTES = 1 << 16;

    private static final int BUFFER_BYTES = 8 << 20;

    private PacketSockets() {}

    /** A socket that keeps the interface promiscuous until it is closed, and receives nothing. */
    public static Fd promiscuous(int interfaceIndex, Resources owner) throws SystemException {
        Fd socket = owner.add(Fd.rawSocket(AF_PACKET));
        bind(socket, interfaceIndex, 0);
        socket.set(SOL_PACKET, ADD_MEMBERSHIP, Struct.ofInts(interfaceIndex, MR_PROMISC, 0, 0));
        return socket;
    }

    /** False once the interface has left the network namespace, even if it has come back. */
    public static boolean isBound(Fd socket, int interfaceIndex) throws SystemException {
        return socket.boundAddress(ADDRESS_BYTES).getInt(ADDRESS_INDEX) == interfaceIndex;
    }

    /** A socket whose frames each follow a virtio-net header. */
    public static Fd open(Resources owner) throws SystemException {
        Fd socket = owner.add(Fd.rawSocket(AF_PACKET));
        socket.set(SOL_PACKET, VERSION, TPACKET_V2);
        socket.set(SOL_PACKET, VNET_HDR, 1);
        return socket;
    }

    /** A frame too long for its slot is also queued whole, to be read with {@code recv}. */
    public static Mapping receiveRing(Fd socket, int slotBytes, int slots, int reservedBytes) throws SystemException {
        socket.growReceiveBuffer(BUFFER_BYTES);
        socket.set(SOL_PACKET, COPY_THRESH, 1);
        socket.set(SOL_PACKET, RESERVE, reservedBytes);
        return ring(socket, RX_RING, slotBytes, slots);
    }

    /** The kernel passes over a slot whose length is 0. */
    public static Mapping transmitRing(Fd socket, int slotBytes, int slots) throws SystemException {
        socket.set(SOL_PACKET, LOSS, 1);
        return ring(socket, TX_RING, slotBytes, slots);
    }

    public static void bindToSend(Fd socket, int interfaceIndex) throws SystemException {
        socket.growSendBuffer(BUFFER_BYTES);
        bind(socket, interfaceIndex, 0);
    }

    /** Divides the interface's arrivals among the sockets by a hash of the flow. */
    public static void bindToReceive(Fd[] sockets, int interfaceIndex) throws SystemException {
        int group = FANOUT_UNIQUE_ID << 16 | FANOUT_IGNORE_OUTGOING << 16;
        for (Fd socket : sockets) {
            attachDropAllFilter(
                    // Without a filter, a socket would get every frame until it joined the group, and the wrong share
                    // until all had joined.
                    socket);
            socket.set(SOL_PACKET, IGNORE_OUTGOING, 1);
            bind(socket, interfaceIndex, ETH_P_ALL);
            if (sockets.length > 1) {
                socket.set(SOL_PACKET, FANOUT, group);
                int id = socket.get(SOL_PACKET, FANOUT, Integer.BYTES).getInt(0) & 0xffff;
                group = FANOUT_IGNORE_OUTGOING << 16 | id;
            }
        }
        for (Fd socket : sockets) {
            socket.set(Fd.SOL_SOCKET, SO_DETACH_FILTER, 0);
        }
    }

    /** The frames that found no room since the last call. */
    public static long takeDrops(Fd socket) throws SystemException {
        ByteBuffer receivedAndDropped = socket.get(SOL_PACKET, STATISTICS, 2 * Integer.BYTES);
        return Integer.toUnsignedLong(receivedAndDropped.getInt(Integer.BYTES));
    }

    private static Mapping ring(Fd socket, int option, int slotBytes, int slots) throws SystemException {
        int bytes = slotBytes * slots;
        socket.set(SOL_PACKET, option, Struct.ofInts(BLOCK_BYTES, bytes / BLOCK_BYTES, slotBytes, slots));
        return Mapping.of(socket, 0, bytes);
    }

    private static void bind(Fd socket, int interfaceIndex, int protocol) throws SystemException {
        socket.bind(Struct.of(ADDRESS_BYTES)
                .putShort(0, (short) AF_PACKET)
                .putShort(ADDRESS_PROTOCOL, Short.reverseBytes((short) protocol))
                .putInt(ADDRESS_INDEX, interfaceIndex));
    }

    private static void attachDropAllFilter(Fd socket) throws SystemException {
        var filter = new Scratch(Long.BYTES);
        Memory.putChar(filter.address, BPF_RETURN_ZERO);
        socket.set(Fd.SOL_SOCKET, SO_ATTACH_FILTER, Struct.of(16).putLong(1).putLong(filter.address));
        Reference.reachabilityFence(filter);
    }
}
