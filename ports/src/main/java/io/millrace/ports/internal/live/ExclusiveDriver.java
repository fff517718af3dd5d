package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.PacketSockets;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/**
 * The {@code xdp} kind of port, which gets every frame as it was on the wire and leaves the host none. That is AF_XDP
 * where it can be, and otherwise AF_PACKET with a program that drops each frame once the packet sockets have seen it.
 *
 * <p>hv_netvsc, MANA and ixgbevf always strip VLAN tags, and record the tag only in the socket buffer, which they build
 * after XDP has run. No XDP program can tell their tagged frames from untagged ones, so those drivers use AF_PACKET.
 */
final class ExclusiveDriver implements Driver {
    private final String name;
    private final XdpDriver xdp;
    private final PacketDriver packet;

    ExclusiveDriver(String name, Netlink netlink, boolean standBy) {
        this.name = name;
        xdp = new XdpDriver(name, netlink, standBy);
        packet = new PacketDriver(name);
    }

    @Override
    public Binding bind(@Nullable Nic found, Counts[] counts) throws BindFailure, SystemException {
        if (found != null && found.xdpProgram() == 0) {
            try (var resources = new Resources()) {
                Fd control = PacketSockets.open(resources);
                String unsupportedReason = xdp.unsupportedReason(found, control);
                if (unsupportedReason != null) {
                    return bindPacket(
                            BindFailure.requireUsableEthernet(name, found),
                            unsupportedReason,
                            control,
                            counts,
                            resources);
                }
            }
        }
        return xdp.bind(found, counts);
    }

    private Binding bindPacket(Nic nic, String unsupportedReason, Fd control, Counts[] counts, Resources resources)
            throws BindFailure, SystemException {
        resources.add(hideFromHost(nic, unsupportedReason));
        Binding plain = packet.bind(nic, counts);
        resources.add(plain.resources());
        return new Binding(
                plain.channels(),
                resources.handOver(),
                plain.receiveControl(),
                false,
                now -> now != null && plain.check().isValid(now) && xdp.unsupportedReason(now, control) != null,
                plain.drops(),
                "on AF_PACKET: " + unsupportedReason);
    }

    /**
     * Drops frames before the host's stack sees them. This also keeps a virtual function's frames from arriving again
     * on the paravirtual interface above it.
     */
    private Fd hideFromHost(Nic nic, String unsupportedReason) throws BindFailure, SystemException {
        try (Fd program = BpfPrograms.dropAtIngress()) {
            return Bpf.attachIngress(program, nic.index());
        } catch (SystemException e) {
            if (e.errno == Errno.EINVAL) {
                throw new BindFailure("%s; otherwise it needs Linux 6.6 or later, or use packet:%s"
                        .formatted(unsupportedReason, name));
            }
            throw e;
        }
    }

    @Override
    public String capabilities() {
        return xdp.capabilities();
    }

    @Override
    public String kernelFeature() {
        return xdp.kernelFeature();
    }
}
