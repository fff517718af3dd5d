package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Ethtool;
import io.millrace.ports.internal.live.linux.Fd;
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
 * AF_XDP, with a socket on each of the interface's receive queues. Workers beyond those only send, by AF_PACKET.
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
    private static final long BUSY_PATIENCE_NANOS = 3_000_000_000L;

    private static final long BUSY_PAUSE_NANOS = 5_000_000;

    private final String name;

    /** Until the first try. A later one follows the end of the predecessor's program, and so of its turn. */
    private boolean standBy;

    XdpDriver(String name, boolean standBy) {
        this.name = name;
        this.standBy = standBy;
    }

    @Override
    public Binding bind(@Nullable Nic found, Counts[] counts) throws Refusal, SystemException {
        boolean standingBy = standBy;
        standBy = false;
        Nic nic = Refusal.unlessUsableEthernet(name, found);
        if (nic.xdpProgram() != 0) {
            throw Refusal.busy(("%s has an XDP program already; stop the process that attached it, or run:"
                            + " ip link set %1$s xdp off")
                    .formatted(name));
        }
        try (var resources = new Resources();
                var unowned = new Resources()) {
            Fd control = PacketSockets.promiscuous(nic.index(), resources);
            int queues = requireSuitable(nic, control, counts.length);
            Fd map = resources.add(Bpf.socketMap(queues));
            Fd program = resources.add(XdpProgram.load(map));
            List<Xsk> sockets = new ArrayList<>();
            List<Channel> channels = new ArrayList<>();
            for (int queue = 0; queue < queues; queue++) {
                Resources umem = unowned.add(new Resources());
                var socket = new Xsk(frameBytes(nic), resources, umem);
                sockets.add(socket);
                var receiver = new XdpReceiver(socket, !nic.isHardware(), counts[queue]);
                channels.add(channel(socket, receiver, nic, queue, counts[queue], resources, umem));
                if (standingBy) { // the predecessor reads by AF_PACKET, which sees only what the program passes
                    receiver.joinAtFirstReceive(map, queue);
                } else {
                    Bpf.put(map, queue, socket.fd.number);
                }
            }
            for (int queue = queues; queue < counts.length; queue++) {
                channels.add(sendingChannel(nic, counts[queue], resources));
            }
            Valve valve = resources.add(valve(map, sockets));
            resources.add(attach(program, nic));
            int programId = Bpf.idOf(program);
            unowned.handOver();
            return new Binding(
                    channels,
                    resources.handOver(),
                    valve,
                    now -> now != null
                            && now.xdpProgram() == programId
                            && frameBytes(now) <= frameBytes(nic)
                            && PacketSockets.isBound(control, now.index())
                            && isStillSuitable(now, control, queues));
        }
    }

    /** The program passes the frames of a queue that is not in the map to the stack, where AF_PACKET sees them. */
    private static Valve valve(Fd map, List<Xsk> sockets) {
        return new Valve(sockets.size(), (queue, receiving) -> {
            if (receiving) {
                Bpf.put(map, queue, sockets.get(queue).fd.number);
            } else {
                Bpf.remove(map, queue);
            }
        });
    }

    private boolean isStillSuitable(Nic nic, Fd control, int queues) throws SystemException {
        return Ethtool.queues(control, name).total() == queues && nic.mtu() <= MAX_MTU;
    }

    /** Returns the number of receive queues. */
    private int requireSuitable(Nic nic, Fd control, int workers) throws Refusal, SystemException {
        if (nic.mtu() > MAX_MTU) {
            throw new Refusal(
                    "%s has an MTU of %d, too large for AF_XDP; use packet:%1$s, or run: ip link set %1$s mtu %d"
                            .formatted(name, nic.mtu(), MAX_MTU));
        }
        if (nic.isHardware() && Ethtool.stripsVlanTags(control, name)) {
            throw new Refusal(
                    "%s strips VLAN tags before XDP sees them; run: ethtool -K %1$s rxvlan off".formatted(name));
        }
        Ethtool.Queues queues = Ethtool.queues(control, name);
        if (queues.total() > workers) {
            throw new Refusal(
                    "%s has %d receive queues, and each needs a worker; use so many, or run: ethtool -L %1$s %s %d"
                            .formatted(name, queues.total(), queues.combined() > 0 ? "combined" : "rx", workers));
        }
        return queues.total();
    }

    private Channel channel(
            Xsk socket, Receiver receiver, Nic nic, int queue, Counts counts, Resources owner, Resources umem)
            throws Refusal, SystemException {
        bindPatiently(socket, nic, queue);
        Sender sender = new XdpSender(socket, counts);
        if (!socket.isZeroCopy()) { // then it sends within the call, so a second socket keeps the order
            sender = PacketDriver.coalescing(sender, socket.frameBytes, nic, counts, owner);
        }
        return new Channel(receiver, sender, umem, Link.ETHERNET, counts);
    }

    private static Channel sendingChannel(Nic nic, Counts counts, Resources owner) throws SystemException {
        return new Channel(Receiver.NONE, PacketDriver.sender(nic, counts, owner), () -> {}, Link.ETHERNET, counts);
    }

    private void bindPatiently(Xsk socket, Nic nic, int queue) throws Refusal, SystemException {
        long deadline = System.nanoTime() + BUSY_PATIENCE_NANOS;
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
        throw Refusal.busy("another AF_XDP socket has queue %d of %s; stop its process".formatted(queue, name));
    }

    private Fd attach(Fd program, Nic nic) throws Refusal, SystemException {
        try {
            return Bpf.attachXdp(program, nic.index());
        } catch (SystemException e) {
            throw switch (e.errno) {
                case Errno.EBUSY, Errno.EEXIST -> Refusal.busy(name + " has an XDP program already; stop its process");
                case Errno.EOPNOTSUPP -> new Refusal("the driver of %s has no XDP; use packet:%1$s".formatted(name));
                case Errno.ERANGE ->
                    new Refusal("the MTU of %s or its peer is too large for XDP; lower it, or use packet:%1$s"
                            .formatted(name));
                case Errno.EPERM, Errno.EINVAL -> Refusal.of(e, this);
                default ->
                    new Refusal("the driver of %s refused XDP (%s); see dmesg, or use packet:%1$s"
                            .formatted(name, e.getMessage()));
            };
        }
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
