package io.millrace.ports.internal.live.linux;

/**
 * A network interface at one moment.
 *
 * @param kind such as {@code veth} or {@code tun}; empty for hardware
 * @param xdpProgram the id of the attached program, or 0
 * @param tunFlags for the kind {@code tun}, the flags that open it as it is
 * @param tunQueues for such a device with {@code multi_queue}, how many queues are open
 * @param tunDrops for the kind {@code tun}, the frames that the host has failed to hand to a queue
 * @param missed the frames that a card has dropped for want of a buffer
 */
public record Nic(
        int index,
        int type,
        int flags,
        int mtu,
        long mac,
        String kind,
        int xdpProgram,
        int tunFlags,
        int tunQueues,
        long tunDrops,
        long missed) {
    private static final int ARPHRD_ETHER = 1;
    private static final int IFF_UP = 0x1;
    private static final int IFF_LOWER_UP = 0x10000;

    public boolean isEthernet() {
        return type == ARPHRD_ETHER;
    }

    /** Whether an administrator has set it up. */
    public boolean isEnabled() {
        return (flags & IFF_UP) != 0;
    }

    public boolean hasCarrier() {
        return (flags & IFF_LOWER_UP) != 0;
    }

    public boolean isBond() {
        return kind.equals("bond");
    }

    public boolean isHardware() {
        return kind.isEmpty();
    }
}
