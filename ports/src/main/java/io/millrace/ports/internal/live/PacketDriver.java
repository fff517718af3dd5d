package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.PacketSockets;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;
import java.util.ArrayList;
import org.agrona.BitUtil;
import org.jspecify.annotations.Nullable;

/**
 * Opens AF_PACKET. Each queue has three sockets: one with a receive ring, one with a transmit ring, and one for frames
 * too long for the transmit ring.
 */
final class PacketDriver implements Driver {
    private static final int MIN_SLOT_BYTES = 2048;
    private static final int MAX_SLOT_BYTES = 16_384;

    private final String name;

    PacketDriver(String name) {
        this.name = name;
    }

    @Override
    public Binding bind(@Nullable Nic found, Counts[] counts) throws BindFailure, SystemException {
        Nic nic = BindFailure.requireUsableEthernet(name, found);
        try (var resources = new Resources();
                var unowned = new Resources()) {
            var channels = new ArrayList<Channel>();
            Fd[] sockets = new Fd[counts.length];
            for (int i = 0; i < counts.length; i++) {
                Resources packetMemory = unowned.add(new Resources());
                sockets[i] = PacketSockets.open(resources);
                var receiver = new PacketReceiver(sockets[i], nic.mtu(), counts[i], packetMemory);
                Sender sender = sender(nic, counts[i], resources);
                channels.add(new Channel(receiver, sender, packetMemory, Link.ETHERNET, counts[i]));
            }
            PacketSockets.bindToReceive(sockets, nic.index());
            Fd promiscuous = PacketSockets.promiscuous(nic.index(), resources);
            unowned.handOver();
            return new Binding(
                    channels,
                    resources.handOver(),
                    ReceiveControl.none(),
                    now -> now != null && PacketSockets.isBound(promiscuous, now.index()));
        }
    }

    static Sender sender(Nic nic, Counts counts, Resources owner) throws SystemException {
        var ring = new PacketSender(nic, counts, owner);
        Fd socket = PacketSockets.open(owner);
        PacketSockets.bindToSend(socket, nic.index());
        var writer = new FrameWriter(socket, VnetHeader.BYTES, counts, owner);
        return new CoalescingSender(ring, ring.maxFrameBytes(), writer, Link.ETHERNET, counts);
    }

    /**
     * The size of a ring slot for this MTU. A longer frame, as after the MTU is raised, costs a system call of its own.
     */
    static int slotBytes(int bytesBeforeFrame, int mtu) {
        int needed = bytesBeforeFrame + Wire.ETHERNET_BYTES + 2 * Wire.VLAN_BYTES + Math.min(mtu, MAX_SLOT_BYTES);
        return Math.max(MIN_SLOT_BYTES, Math.min(BitUtil.findNextPositivePowerOfTwo(needed), MAX_SLOT_BYTES));
    }

    @Override
    public String capabilities() {
        return "CAP_NET_RAW";
    }

    @Override
    public String kernelFeature() {
        return "Linux 4.20 or later with CONFIG_PACKET";
    }
}
