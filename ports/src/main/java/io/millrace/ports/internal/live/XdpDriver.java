package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Ethtool;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.PacketSockets;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.Xsk;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * AF_XDP, with a socket on each of the interface's receive queues. Workers beyond those only send.
 *
 * <p>The program runs in the interface's driver or not at all. The kernel's generic XDP is no faster than AF_PACKET,
 * and drops offloaded frames.
 */
final class XdpDriver implements Driver {
    private static final int SMALL_FRAME_BYTES = 2048;
    /** A frame may not be larger than a page. */
    private static final int LARGE_FRAME_BYTES = 4096;

    private static final int FRAME_OVERHEAD = Xsk.KERNEL_HEADROOM + Wire.ETHERNET_BYTES + 2 * Wire.VLAN_BYTES;
    /** Drivers keep the end of a page for themselves. */
    private static final int MAX_MTU = 3498;
    /** The kernel frees a closed socket's queue in the background, usually within a second. */
    private static final long BUSY_TIMEOUT_NANOS = 3_000_000_000L;

    private static final long BUSY_PAUSE_NANOS = 5_000_000;

    private final String name;
    private final Netlink netlink;

    /**
     * True only until the first bind. A later bind can succeed only after the old process has detached its program, so
     * by then there is no process to stand by for.
     */
    private boolean standBy;

    XdpDriver(String name, Netlink netlink, boolean standBy) {
        this.name = name;
        this.netlink = netlink;
        this.standBy = standBy;
    }

    @Override
    public Binding bind(@Nullable Nic found, Counts[] counts) throws BindFailure, SystemException {
        boolean standingBy = standBy;
        standBy = false;
        Nic nic = BindFailure.requireUsableEthernet(name, found);
        if (nic.xdpProgram() != 0) {
            throw BindFailure.busy(("%s has an XDP program already; stop the process that attached it, or run:"
                            + " ip link set %1$s xdp off")
                    .formatted(name));
        }
        try (var resources = new Resources();
                var unowned = new Resources()) {
            Fd control = PacketSockets.promiscuous(nic.index(), resources);
            Ethtool.Queues layout = requireSuitable(nic, control, counts.length);
            int queues = layout.receiving();
            Fd map = resources.add(Bpf.socketMap(queues));
            Fd program = resources.add(BpfPrograms.redirectTo(map));
            List<Xsk> sockets = new ArrayList<>();
            List<Channel> channels = new ArrayList<>();
            for (int queue = 0; queue < queues; queue++) {
                Resources umem = unowned.add(new Resources());
                var socket = new Xsk(frameBytes(nic), resources, umem);
                sockets.add(socket);
                var receiver = new XdpReceiver(socket, !nic.isHardware(), counts[queue]);
                bindWithRetry(socket, nic, queue);
                Sender sender = sender(socket, queue < layout.transmitting(), nic, counts[queue], resources);
                channels.add(new Channel(receiver, sender, umem, Link.ETHERNET, counts[queue]));
                if (standingBy) { // the predecessor reads by AF_PACKET, which sees only what the program passes
                    receiver.joinAtFirstReceive(map, queue);
                } else {
                    Bpf.put(map, queue, socket.fd.number);
                }
            }
            for (int queue = queues; queue < counts.length; queue++) {
                channels.add(sendingChannel(nic, counts[queue], resources));
            }
            ReceiveControl receiveControl = resources.add(receiveControl(map, sockets));
            resources.add(attach(program, nic));
            int programId = Bpf.idOf(program);
            // In zero-copy mode the card itself finds no free frame, so the card's statistics count the loss.
            Binding.Drops drops = sockets.get(0).isZeroCopy() ? new DeviceDrops(nic, Nic::missed) : Binding.Drops.NONE;
            unowned.handOver();
            return new Binding(
                    channels,
                    resources.handOver(),
                    receiveControl,
                    false,
                    now -> now != null
                            && now.xdpProgram() == programId
                            && frameBytes(now) <= frameBytes(nic)
                            && PacketSockets.isBound(control, now.index())
                            && isStillSuitable(now, control, layout),
                    drops,
                    "");
        }
    }

    /** The program passes the frames of a queue that is not in the map to the stack, where AF_PACKET sees them. */
    private static ReceiveControl receiveControl(Fd map, List<Xsk> sockets) {
        return new ReceiveControl(sockets.size(), (queue, receiving) -> {
            if (receiving) {
                Bpf.put(map, queue, sockets.get(queue).fd.number);
            } else {
                Bpf.remove(map, queue);
            }
        });
    }

    private boolean isStillSuitable(Nic nic, Fd control, Ethtool.Queues queues) throws SystemException {
        return Ethtool.queues(control, name).equals(queues)
                && nic.mtu() <= MAX_MTU
                && unsupportedReason(nic, control) == null;
    }

    /** Why AF_XDP, though it would open, would not get this interface's frames as they were on the wire. */
    @Nullable
    String unsupportedReason(Nic nic, Fd control) throws SystemException {
        if (nic.isBond()) { // the program runs in the members' drivers, and a socket takes only its own device's frames
            return name + " is a bond, whose frames AF_XDP cannot receive";
        }
        if (nic.isHardware() && Ethtool.stripsVlanTags(control, name)) {
            return "%s strips VLAN tags before XDP sees them; if the card allows it, run: ethtool -K %1$s rxvlan off"
                    .formatted(name);
        }
        return null;
    }

    private Ethtool.Queues requireSuitable(Nic nic, Fd control, int workers) throws BindFailure, SystemException {
        String unsupportedReason = unsupportedReason(nic, control);
        if (unsupportedReason != null) {
            throw new BindFailure(unsupportedReason);
        }
        if (nic.mtu() > MAX_MTU) {
            throw new BindFailure(
                    "%s has an MTU of %d, too large for AF_XDP; use packet:%1$s, or run: ip link set %1$s mtu %d"
                            .formatted(name, nic.mtu(), MAX_MTU));
        }
        Ethtool.Queues queues = Ethtool.queues(control, name);
        if (queues.receiving() > workers) {
            throw new BindFailure(
                    "%s has %d receive queues, and each needs a worker; use so many, or run: ethtool -L %1$s %s %d"
                            .formatted(name, queues.receiving(), queues.combined() > 0 ? "combined" : "rx", workers));
        }
        return queues;
    }

    /**
     * Sends by AF_XDP only in zero-copy mode. In copy mode AF_XDP makes a socket buffer of each frame, as AF_PACKET
     * does, so it saves little. It also bypasses the queueing discipline, and so would overtake the coalesced frames
     * that only AF_PACKET can send. In either mode it can send only on the transmit queue that has its receive queue's
     * number.
     */
    private static Sender sender(Xsk socket, boolean hasTransmitQueue, Nic nic, Counts counts, Resources owner)
            throws SystemException {
        return hasTransmitQueue && socket.isZeroCopy()
                ? new XdpSender(socket, counts)
                : PacketDriver.sender(nic, counts, owner);
    }

    private static Channel sendingChannel(Nic nic, Counts counts, Resources owner) throws SystemException {
        return new Channel(Receiver.NONE, PacketDriver.sender(nic, counts, owner), () -> {}, Link.ETHERNET, counts);
    }

    private void bindWithRetry(Xsk socket, Nic nic, int queue) throws BindFailure, SystemException {
        long deadline = System.nanoTime() + BUSY_TIMEOUT_NANOS;
        do {
            try {
                socket.bind(nic.index(), queue);
                return;
            } catch (SystemException e) {
                if (e.errno != Errno.EBUSY) {
                    throw e;
                }
                LockSupport.parkNanos(BUSY_PAUSE_NANOS);
            }
        } while (System.nanoTime() - deadline < 0);
        throw BindFailure.busy("another AF_XDP socket has queue %d of %s; stop its process".formatted(queue, name));
    }

    private Fd attach(Fd program, Nic nic) throws BindFailure, SystemException {
        try {
            return Bpf.attachXdp(program, nic.index());
        } catch (SystemException e) {
            if (e.errno == Errno.EBUSY || e.errno == Errno.EEXIST) {
                throw BindFailure.busy(name + " has an XDP program already; stop its process");
            }
            if (e.errno == Errno.EPERM) {
                throw e;
            }
            throw explain(e, program);
        }
    }

    /**
     * Finds out why a driver refused the program. Drivers return the same few error numbers for many causes. They also
     * give a message, which bpf(2) discards and netlink reports, so the attach is repeated through netlink.
     */
    private BindFailure explain(SystemException failure, Fd program) throws SystemException {
        try {
            netlink.attachXdp(name, program);
        } catch (SystemException e) {
            return new BindFailure(
                    e.explanation.isEmpty()
                            ? ("the driver of %s refused XDP (%s), and dmesg may say why; most need LRO off, a small"
                                            + " MTU and half of their queues unused; or use packet:%1$s")
                                    .formatted(name, failure.getMessage())
                            : "%s refused XDP: \"%s\"; if that cannot be changed, use packet:%1$s"
                                    .formatted(name, e.explanation));
        }
        netlink.detachXdp(name);
        return BindFailure.of(failure, this); // the driver accepts XDP, so the kernel lacks BPF links for it
    }

    private static int frameBytes(Nic nic) {
        return nic.mtu() + FRAME_OVERHEAD <= SMALL_FRAME_BYTES ? SMALL_FRAME_BYTES : LARGE_FRAME_BYTES;
    }

    @Override
    public String capabilities() {
        return "CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF and CAP_IPC_LOCK";
    }

    @Override
    public String kernelFeature() {
        return "Linux 5.9 or later with CONFIG_XDP_SOCKETS; otherwise use packet:" + name;
    }
}
