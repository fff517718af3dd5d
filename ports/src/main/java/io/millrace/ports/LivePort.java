package io.millrace.ports;

import io.millrace.parser.Link;
import io.millrace.ports.internal.SimulatedPort;
import io.millrace.ports.internal.live.LinuxPort;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A Linux network interface or a vhost-user socket, opened for bursts. Any thread may use a port; each of its queues is for one worker.
 *
 * <table>
 * <caption>What can be opened</caption>
 * <tr><td>{@code packet:eth0}<td>AF_PACKET. The host's stack sees the frames too
 * <tr><td>{@code xdp:eth0}<td>AF_XDP, or AF_PACKET on a bond and on a card that strips VLAN tags. The host's stack
 *     sees none of the frames
 * <tr><td>{@code tap:NAME}, {@code tun:NAME}<td>A TAP or TUN device, made if there is none
 * <tr><td>{@code vhost-user:PATH}<td>A virtio-net back end for QEMU or DPDK, which listens on a Unix socket. After the
 *     path may come {@code :group=NAME}, to let a group connect, and {@code :mtu=BYTES}
 * <tr><td>{@code vhost-user-client:PATH}<td>The same, for a front end that listens
 * <tr><td>{@code failsafe:xdp:eth0,packet:eth1}<td>Sends on the first while that works, and else on the second
 * </table>
 *
 * <p>Each port has a daemon thread, in the network namespace of the thread that opened it, which follows its interfaces
 * as they go down, come up, are deleted and are made again. The caller closes the port; until then it keeps that thread
 * and its rings. A closed port is down, and its methods still answer.
 */
public sealed interface LivePort extends AutoCloseable permits LinuxPort, SimulatedPort {
    /** As {@link #open(String, int, Consumer)}, with no listener. */
    static LivePort open(String spec, int queues) throws PortException {
        return open(spec, queues, event -> {});
    }

    /**
     * Opens a port with one queue for each worker. Every queue must be read, because each flow arrives on only one.
     *
     * @param events hears a line for a person whenever the port's state changes, on the port's thread or this one;
     *     it must not wait for a thread that is closing the port. What it throws goes to that thread's handler of
     *     uncaught exceptions
     * @throws IllegalArgumentException if {@code spec} has none of the forms above, or {@code queues} is not 1 to 128
     * @throws PortException if an interface, a privilege or a kernel feature is missing; nothing is then left open
     */
    static LivePort open(String spec, int queues, Consumer<String> events) throws PortException {
        return LinuxPort.open(spec, queues, false, events);
    }

    /**
     * As {@link #open}, for interfaces that another process still uses and is about to close. The other process loses
     * no frames before the first {@link PortQueue#receive} here, which may return frames that it has already handled.
     * AF_XDP allows only one owner, so the port uses AF_PACKET until the other process has released it. A
     * vhost-user port is down until the other process steps aside or closes, and then has that one's front end.
     */
    static LivePort standBy(String spec, int queues, Consumer<String> events) throws PortException {
        return LinuxPort.open(spec, queues, true, events);
    }

    /** What its packets start with: {@link Link#IP} for TUN, and else Ethernet. */
    Link link();

    /**
     * The interface's MAC address in the low 48 bits, or 0 if it has none. Of a fail-safe port, the second interface's.
     * A TAP device's address is the host's end of the link, so do not send from it.
     */
    long mac();

    /** The longest IP packet that the interface now in use sends. */
    int mtu();

    /** Whether it can send now. */
    boolean isUp();

    /** Whether this is a fail-safe port that is doing without its fast half. */
    boolean isFallenBack();

    /** The number of queues that the port was opened with. */
    int queueCount();

    /**
     * Returns a queue, which is the same object at every call.
     *
     * @throws IndexOutOfBoundsException unless {@code index} is from 0 to below {@link #queueCount}
     */
    PortQueue queue(int index);

    /** A copy of every counter, summed over the queues. It allocates. The kernel's drops show within a second. */
    Map<PortCounter, Long> counters();

    /**
     * Leaves what arrives from now on to a process that is {@linkplain #standBy standing by} and has made its first
     * receive. It is quick, and cannot fail. AF_PACKET gives both a copy either way.
     */
    void stepAside();

    /** Undoes {@link #stepAside}, as after an upgrade that failed. Otherwise it does nothing. */
    void stepIn();

    /**
     * Detaches from the interfaces and leaves them as they were found. It may be called twice, and while workers use
     * the queues, whose next call then throws. Packets already in a burst keep their bytes until the release. It waits
     * for the port's thread, unless the listener calls it.
     */
    @Override
    void close();
}
