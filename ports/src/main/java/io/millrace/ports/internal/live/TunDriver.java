package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.Tun;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Opens TAP and TUN devices. A device that we create has offloads and several queues, is brought up, and disappears
 * when its last user closes it. An existing device is opened with the flags that it has, and is not changed.
 */
final class TunDriver implements Driver {
    private static final int OUR_FLAGS = Tun.IFF_NO_PI | Tun.IFF_VNET_HDR | Tun.IFF_MULTI_QUEUE;

    private final String name;
    private final Link link;
    private final Netlink netlink;
    private final boolean standBy;
    /**
     * A device that was deleted is not created again, because that would race with an administrator who is recreating
     * it.
     */
    private boolean boundBefore;

    TunDriver(String name, Link link, Netlink netlink, boolean standBy) {
        this.name = name;
        this.link = link;
        this.netlink = netlink;
        this.standBy = standBy;
    }

    @Override
    public Binding bind(@Nullable Nic nic, Counts[] counts) throws BindFailure, SystemException {
        if (nic == null && boundBefore) {
            throw new BindFailure(name + " was deleted; run: " + creation());
        }
        int flags = nic == null ? type() | OUR_FLAGS : flagsOf(nic, counts.length);
        if (nic != null && nic.tunQueues() > 0 && !standBy) { // the kernel would split the flows between both processes
            throw inUse();
        }
        boolean standingBy = standBy && !boundBefore && nic != null && (flags & Tun.IFF_MULTI_QUEUE) != 0;
        try (var resources = new Resources();
                var unowned = new Resources()) {
            List<Tun> queues = new ArrayList<>();
            List<Channel> channels = new ArrayList<>();
            for (Counts each : counts) {
                Tun queue = attach(flags, standingBy, resources);
                queues.add(queue);
                channels.add(channel(queue, flags, standingBy, each, resources, unowned.add(new Resources())));
            }
            Tun first = queues.get(0);
            if (nic == null) {
                first.acceptOffloads();
                netlink.enable(name);
            }
            ReceiveControl receiveControl = resources.add(
                    (flags & Tun.IFF_MULTI_QUEUE) == 0
                            ? ReceiveControl.none()
                            : new ReceiveControl(
                                    queues.size(),
                                    (queue, receiving) -> queues.get(queue).setReceiving(receiving)));
            Nic device = nic == null ? netlink.find(name) : nic;
            Binding.Drops drops = device == null ? Binding.Drops.NONE : new DeviceDrops(device, Nic::tunDrops);
            boundBefore = true;
            unowned.handOver();
            return new Binding(channels, resources.handOver(), receiveControl, true, now -> first.exists(), drops, "");
        }
    }

    private int flagsOf(Nic nic, int queues) throws BindFailure {
        int flags = nic.tunFlags();
        if ((flags & type()) == 0) {
            throw new BindFailure("%s exists and is not a %s device; choose another name".formatted(name, mode()));
        }
        String remake = "; run: ip link delete %s && %s".formatted(name, creation());
        if ((flags & Tun.IFF_NO_PI) == 0) {
            throw new BindFailure(name + " puts packet information before each frame" + remake);
        }
        if (queues > 1 && (flags & Tun.IFF_MULTI_QUEUE) == 0) {
            throw new BindFailure("%s has one queue, and %d are needed".formatted(name, queues) + remake);
        }
        return flags;
    }

    private Tun attach(int flags, boolean standingBy, Resources owner) throws BindFailure, SystemException {
        Tun queue = owner.add(new Tun());
        try {
            queue.attach(name, flags);
        } catch (SystemException e) {
            if (e.errno == Errno.EBUSY) {
                throw inUse();
            }
            throw e;
        }
        if (standingBy) {
            queue.setReceiving(false);
        }
        return queue;
    }

    private Channel channel(
            Tun queue, int flags, boolean standingBy, Counts counts, Resources owner, Resources packetMemory)
            throws BindFailure, SystemException {
        int headerBytes = (flags & Tun.IFF_VNET_HDR) == 0 ? 0 : queue.vnetHeaderBytes();
        if (headerBytes > FrameWriter.MAX_HEADER_BYTES) {
            throw new BindFailure("%s has a vnet header of %d bytes; make it afresh".formatted(name, headerBytes));
        }
        var receiver = new TunReceiver(queue, headerBytes, new FrameNormaliser(link, counts, packetMemory), standingBy);
        var writer = new FrameWriter(queue.fd, headerBytes, counts, owner);
        Sender sender =
                headerBytes == 0 ? writer : new CoalescingSender(writer, Integer.MAX_VALUE, writer, link, counts);
        return new Channel(receiver, sender, packetMemory, link, counts);
    }

    private BindFailure inUse() {
        return BindFailure.busy("another process has " + name + "; stop it, or choose another name");
    }

    private int type() {
        return link == Link.ETHERNET ? Tun.IFF_TAP : Tun.IFF_TUN;
    }

    private String mode() {
        return link == Link.ETHERNET ? "tap" : "tun";
    }

    private String creation() {
        return "ip tuntap add %s mode %s multi_queue vnet_hdr".formatted(name, mode());
    }

    @Override
    public String capabilities() {
        return "CAP_NET_ADMIN, or first run as root: " + creation() + " user $USER";
    }

    @Override
    public String kernelFeature() {
        return "/dev/net/tun: run modprobe tun, or give the container that device";
    }

    @Override
    public Link link() {
        return link;
    }
}
