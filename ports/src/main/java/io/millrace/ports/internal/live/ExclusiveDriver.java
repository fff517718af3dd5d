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
 * <p>hv_netvsc, MANA and ixgbevf always strip VLAN tags, and tell only the socket buffer that they make after XDP has
 * run. No XDP program can tell their tagged frames from the untagged, so on them all frames must go this way.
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
    public Binding bind(@Nullable Nic found, Counts[] counts) throws Refusal, SystemException {
        if (found != null && found.xdpProgram() == 0) {
            try (var resources = new Resources()) {
                Fd control = PacketSockets.open(resources);
                String obstacle = xdp.obstacle(found, control);
                if (obstacle != null) {
                    return bindPacket(Refusal.unlessUsableEthernet(name, found), obstacle, control, counts, resources);
                }
            }
        }
        return xdp.bind(found, counts);
    }

    private Binding bindPacket(Nic nic, String obstacle, Fd control, Counts[] counts, Resources resources)
            throws Refusal, SystemException {
        resources.add(hideFromHost(nic, obstacle));
        Binding plain = packet.bind(nic, counts);
        resources.add(plain.resources());
        return new Binding(
                plain.channels(),
                resources.handOver(),
                plain.valve(),
                false,
                now -> now != null && plain.check().holds(now) && xdp.obstacle(now, control) != null,
                plain.drops(),
                "on AF_PACKET: " + obstacle);
    }

    /** This also keeps a virtual function's frames from arriving again on the paravirtual interface above it. */
    private Fd hideFromHost(Nic nic, String obstacle) throws Refusal, SystemException {
        try (Fd program = Programs.dropAtIngress()) {
            return Bpf.attachIngress(program, nic.index());
        } catch (SystemException e) {
            if (e.errno == Errno.EINVAL) {
                throw new Refusal(
                        "%s; otherwise it needs Linux 6.6 or later, or use packet:%s".formatted(obstacle, name));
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
