package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Poller;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks a port's interfaces and fails over between them. The queues receive from every open interface, and send on the
 * first that can send. One thread uses it at a time, but any may call {@link #status} and {@link #setSteppedAside}.
 */
final class InterfaceMonitor {
    private static final int DEFAULT_MTU = 1500;
    private static final int MAX_IP_BYTES = 0xffff;
    private static final long ECHO_MEMORY_NANOS = 10_000_000_000L;

    /** A snapshot of the port's state, which any thread may read. */
    record Status(boolean up, boolean fallenBack, long mac, int mtu) {}

    final List<LinuxQueue> queues;
    final Link link;

    private final String port;
    private final boolean failSafe;
    private final Counts counts;
    private final Consumer<String> events;
    /** In order of preference. */
    private final List<Member> members = new ArrayList<>();

    private final @Nullable EchoFilter echoes;
    /** AF_PACKET on the same interface, used during an upgrade until the old process releases AF_XDP. */
    private @Nullable Member interimMember;

    private volatile Status status = new Status(false, false, 0, DEFAULT_MTU);
    private volatile boolean awaitsHandover;
    private List<ReceiveControl> receiveControls = List.of();
    private boolean steppedAside;
    private List<?> published = List.of();
    private String reported = "";
    private long echoesSince = System.nanoTime();

    /** Opens the interfaces, or leaves none open. Any thread may call {@code wake}, to ask for a {@link #refresh}. */
    InterfaceMonitor(
            String port,
            List<Spec> specs,
            boolean standBy,
            Netlink netlink,
            Runnable wake,
            Counts[] queueCounts,
            Counts counts,
            Consumer<String> events)
            throws PortException {
        this.port = port;
        this.counts = counts;
        this.events = events;
        failSafe = specs.size() > 1;
        boolean twoInterfaces =
                failSafe && !specs.get(0).name().equals(specs.get(1).name());
        specs.forEach(spec -> members.add(
                spec.isSocket()
                        ? new VhostMember(spec, standBy, wake, queueCounts, counts)
                        : new MemberInterface(
                                spec, standBy, failSafe && !twoInterfaces, netlink, queueCounts, counts)));
        Member needed = members.get(members.size() - 1);
        link = needed.link();
        queues = Stream.of(queueCounts)
                .map(each -> new LinuxQueue(port, link, each))
                .toList();
        echoes = twoInterfaces && link == Link.ETHERNET ? new EchoFilter() : null;

        needed.reopen();
        boolean awaited = standBy && needed.isBusy();
        if (awaited && !failSafe && needed.spec().kind() == Spec.Kind.XDP) {
            interimMember = new MemberInterface(
                    new Spec(Spec.Kind.PACKET, needed.spec().name()), false, true, netlink, queueCounts, counts);
            members.add(interimMember);
        } else if (needed.binding() == null && !awaited) {
            throw new PortException(needed.spec() + ": " + needed.failure().getMessage());
        }
        members.stream().filter(member -> member != needed).forEach(Member::reopen);
    }

    Status status() {
        return status;
    }

    /** Any thread may call it. Once it is false, the queues can use what was handed over. */
    boolean awaitsHandover() {
        return awaitsHandover;
    }

    /** Has the poller watch for the members' changes, and returns how long it may sleep before the next refresh. */
    long watch(Poller poller) {
        members.forEach(member -> member.watch(poller));
        return members.stream().mapToLong(Member::refreshNanos).min().orElseThrow();
    }

    /** Brings the queues up to date with the interfaces. The queues fail over first, because reopening is slow. */
    void refresh() {
        members.forEach(Member::inspect);
        closeInterimMember();
        publish();
        members.forEach(Member::reopen);
        publish();
        if (echoes != null && System.nanoTime() - echoesSince > ECHO_MEMORY_NANOS) {
            echoesSince = System.nanoTime();
            echoes.forget();
        }
    }

    /** Tells the queues and the listener of whatever has changed. */
    void publish() {
        Member sending = Stream.concat(members.stream().filter(Member::isReady), members.stream())
                .filter(Member::canSend)
                .findFirst()
                .orElse(null);
        Status next = statusWith(sending);
        List<Binding> open =
                members.stream().map(Member::binding).filter(Objects::nonNull).toList();
        List<?> state = List.of(open, members.indexOf(sending), next.mtu);
        boolean first = published.isEmpty();
        if (!state.equals(published)) {
            published = state;
            adopt(open.stream().map(Binding::receiveControl).toList());
            assignChannels(open, sending == null ? null : sending.binding(), next.mtu);
        }
        if (!first) {
            countChange(status, next);
        }
        status = next;
        awaitsHandover = members.stream().anyMatch(Member::awaitsHandover);
        report(
                describe(sending),
                first && sending == members.get(0) && members.get(0).notice().isEmpty());
    }

    synchronized void setSteppedAside(boolean wanted) {
        steppedAside = wanted;
        receiveControls.forEach(receiveControl -> receiveControl.setReceiving(!wanted));
    }

    private synchronized void adopt(List<ReceiveControl> open) {
        receiveControls = open;
        setSteppedAside(steppedAside);
    }

    void close() {
        queues.forEach(queue -> queue.setChannels(QueueChannels.CLOSED));
        status = new Status(false, false, status.mac, status.mtu);
        members.forEach(Member::inspect); // for the kernel's last counts
        members.forEach(Member::close);
    }

    /**
     * Closes the interim AF_PACKET member one refresh after AF_XDP took over, so that the workers have had time to
     * empty its ring.
     */
    private void closeInterimMember() {
        Member member = interimMember;
        if (member != null && members.get(0).binding() != null) {
            interimMember = null;
            members.remove(member);
            publish();
            member.close();
        }
    }

    private Status statusWith(@Nullable Member sending) {
        Member own = members.get(members.size() - 1);
        Member inUse = sending == null ? own : sending;
        return new Status(sending != null, failSafe && sending != members.get(0), own.mac(), inUse.mtu(status.mtu));
    }

    private void assignChannels(List<Binding> open, @Nullable Binding sending, int mtu) {
        int limit = sending != null && sending.hostDevice() ? MAX_IP_BYTES : Math.min(mtu, MAX_IP_BYTES);
        for (int i = 0; i < queues.size(); i++) {
            int index = i;
            Channel[] receiving =
                    open.stream().map(each -> each.channels().get(index)).toArray(Channel[]::new);
            queues.get(i)
                    .setChannels(new QueueChannels(
                            receiving,
                            sending == null ? null : sending.channels().get(i),
                            limit,
                            echoes));
        }
    }

    private void countChange(Status before, Status after) {
        if (before.up && !after.up) {
            counts.add(PortCounter.LINK_LOSSES, 1);
        }
        if (before.fallenBack != after.fallenBack) {
            counts.add(after.fallenBack ? PortCounter.FAILOVERS : PortCounter.RECOVERIES, 1);
        }
    }

    private String describe(@Nullable Member sending) {
        Member best = members.get(0);
        if (sending == null) {
            return "down: " + members.get(members.size() - 1).downReason();
        }
        if (sending == best) {
            return (failSafe ? "using " + best.spec() : "up") + (best.notice().isEmpty() ? "" : ", " + best.notice());
        }
        return failSafe
                ? "fallen back to " + sending.spec() + ": " + best.downReason()
                : "using " + sending.spec() + " until AF_XDP is free" + (best.isBusy() ? "" : ": " + best.downReason());
    }

    private void report(String state, boolean expected) {
        if (!state.equals(reported)) {
            reported = state;
            if (!expected) {
                events.accept(port + ": " + state);
            }
        }
    }
}
