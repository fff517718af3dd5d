package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a port's queues on the best of its interfaces: they receive from all that are open, and send on the first that
 * can. One thread at a time, but for {@link #status} and {@link #setAside}.
 */
final class Supervisor {
    private static final int DEFAULT_MTU = 1500;
    private static final int MAX_IP_BYTES = 0xffff;
    private static final long ECHO_MEMORY_NANOS = 10_000_000_000L;

    /** What any thread may ask of the port. */
    record Status(boolean up, boolean fallenBack, long mac, int mtu) {}

    final List<LinuxQueue> queues;
    final Link link;

    private final String port;
    private final boolean failSafe;
    private final Counts counts;
    private final Consumer<String> events;
    /** In order of preference. */
    private final List<Leg> legs = new ArrayList<>();

    private final @Nullable Echoes echoes;
    /** AF_PACKET on the same interface, until the process before us lets go of AF_XDP. */
    private @Nullable Leg standIn;

    private volatile Status status = new Status(false, false, 0, DEFAULT_MTU);
    private List<Valve> valves = List.of();
    private boolean aside;
    private List<?> published = List.of();
    private String reported = "";
    private long echoesSince = System.nanoTime();

    /** Opens the interfaces, or leaves none open. */
    Supervisor(
            String port,
            List<Spec> specs,
            boolean standBy,
            Netlink netlink,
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
        specs.forEach(
                spec -> legs.add(new Leg(spec, standBy, failSafe && !twoInterfaces, netlink, queueCounts, counts)));
        Leg needed = legs.get(legs.size() - 1);
        link = needed.link();
        queues = Stream.of(queueCounts)
                .map(each -> new LinuxQueue(port, link, each))
                .toList();
        echoes = twoInterfaces && link == Link.ETHERNET ? new Echoes() : null;

        needed.mend();
        boolean awaited = standBy && needed.isBusy();
        if (awaited && !failSafe && needed.spec.kind() == Spec.Kind.XDP) {
            standIn =
                    new Leg(new Spec(Spec.Kind.PACKET, needed.spec.name()), false, true, netlink, queueCounts, counts);
            legs.add(standIn);
        } else if (needed.binding() == null && !awaited) {
            throw new PortException(needed.spec + ": " + needed.refusal().getMessage());
        }
        legs.stream().filter(leg -> leg != needed).forEach(Leg::mend);
    }

    Status status() {
        return status;
    }

    /** Whether an interface may come free at any moment, unannounced. */
    boolean awaitsAnotherProcess() {
        return legs.stream().anyMatch(Leg::isBusy);
    }

    /** Brings the queues up to date with the interfaces. The queues move first, since mending is slow. */
    void review() {
        legs.forEach(Leg::inspect);
        dismissStandIn();
        publish();
        legs.forEach(Leg::mend);
        publish();
        if (echoes != null && System.nanoTime() - echoesSince > ECHO_MEMORY_NANOS) {
            echoesSince = System.nanoTime();
            echoes.forget();
        }
    }

    /** Tells the queues and the listener of whatever has changed. */
    void publish() {
        Leg sending = legs.stream().filter(Leg::canSend).findFirst().orElse(null);
        Status next = statusWith(sending);
        List<Binding> open =
                legs.stream().map(Leg::binding).filter(Objects::nonNull).toList();
        List<?> state = List.of(open, legs.indexOf(sending), next.mtu);
        boolean first = published.isEmpty();
        if (!state.equals(published)) {
            published = state;
            adopt(open.stream().map(Binding::valve).toList());
            reroute(open, sending == null ? null : sending.binding(), next.mtu);
        }
        if (!first) {
            countChange(status, next);
        }
        status = next;
        report(
                describe(sending),
                first && sending == legs.get(0) && legs.get(0).remark().isEmpty());
    }

    synchronized void setAside(boolean wanted) {
        aside = wanted;
        valves.forEach(valve -> valve.setReceiving(!wanted));
    }

    private synchronized void adopt(List<Valve> open) {
        valves = open;
        setAside(aside);
    }

    void close() {
        queues.forEach(queue -> queue.follow(Route.CLOSED));
        status = new Status(false, false, status.mac, status.mtu);
        legs.forEach(Leg::inspect); // for the kernel's last counts
        legs.forEach(Supervisor::drop);
    }

    /** A review after AF_XDP took over, so that the workers have had time to empty its ring. */
    private void dismissStandIn() {
        Leg leg = standIn;
        if (leg != null && legs.get(0).binding() != null) {
            standIn = null;
            legs.remove(leg);
            publish();
            drop(leg);
        }
    }

    private static void drop(Leg leg) {
        leg.closeLost();
        leg.lose(new Refusal("it is closed"));
        leg.closeLost();
    }

    private Status statusWith(@Nullable Leg sending) {
        Nic own = legs.get(legs.size() - 1).lastSeen();
        Nic inUse = sending == null ? own : sending.lastSeen();
        return new Status(
                sending != null,
                failSafe && sending != legs.get(0),
                own == null ? 0 : own.mac(),
                inUse == null ? status.mtu : inUse.mtu());
    }

    private void reroute(List<Binding> open, @Nullable Binding sending, int mtu) {
        int limit = sending != null && sending.hostDevice() ? MAX_IP_BYTES : Math.min(mtu, MAX_IP_BYTES);
        for (int i = 0; i < queues.size(); i++) {
            int index = i;
            Channel[] receiving =
                    open.stream().map(each -> each.channels().get(index)).toArray(Channel[]::new);
            queues.get(i)
                    .follow(new Route(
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

    private String describe(@Nullable Leg sending) {
        Leg best = legs.get(0);
        if (sending == null) {
            return "down: " + legs.get(legs.size() - 1).trouble();
        }
        if (sending == best) {
            return (failSafe ? "using " + best.spec : "up") + (best.remark().isEmpty() ? "" : ", " + best.remark());
        }
        return failSafe
                ? "fallen back to " + sending.spec + ": " + best.trouble()
                : "using " + sending.spec + " until AF_XDP is free" + (best.isBusy() ? "" : ": " + best.trouble());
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
