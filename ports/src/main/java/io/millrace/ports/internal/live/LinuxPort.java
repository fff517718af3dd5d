package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortException;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.live.linux.Host;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Poller;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A live port, and the thread that does all of its slow work: following the interfaces, and at last closing them. */
public final class LinuxPort implements LivePort {
    private static final int MAX_QUEUES = 128;

    private final String spec;
    private final Counts[] queueCounts;
    private final Counts portCounts = new Counts();
    private final Netlink netlink;
    private final Poller poller;
    private final InterfaceMonitor monitor;
    private final Thread thread;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();

    private LinuxPort(String spec, List<Spec> members, int queues, boolean standBy, Consumer<String> events)
            throws PortException, SystemException {
        this.spec = spec;
        queueCounts = new Counts[queues];
        Arrays.setAll(queueCounts, index -> new Counts());
        try (var opened = new Resources()) {
            netlink = opened.add(new Netlink());
            poller = opened.add(new Poller(1 + LinuxQueue.MAX_CHANNELS * Member.MAX_WATCHED));
            monitor = new InterfaceMonitor(
                    spec, members, standBy, netlink, poller::wake, queueCounts, portCounts, guarded(events));
            opened.add(monitor::close);
            monitor.publish();
            thread = new Thread(this::monitorInterfaces, "millrace-port " + spec);
            thread.setDaemon(true);
            thread.start();
            opened.handOver();
        }
    }

    public static LivePort open(String spec, int queues, boolean standBy, Consumer<String> events)
            throws PortException {
        Objects.requireNonNull(spec, "spec");
        Objects.requireNonNull(events, "events");
        List<Spec> members = Spec.parse(spec);
        if (queues < 1 || queues > MAX_QUEUES) {
            throw new IllegalArgumentException("queues must be 1 to %d, not %d".formatted(MAX_QUEUES, queues));
        }
        Host.requireSupport();
        try {
            return new LinuxPort(spec, members, queues, standBy, events);
        } catch (SystemException e) {
            throw new PortException(
                    "%s: %s; raise ulimit -n, or let the process use netlink sockets".formatted(spec, e.getMessage()));
        }
    }

    /** A listener's failure is reported, and the port goes on. */
    private static Consumer<String> guarded(Consumer<String> events) {
        return line -> {
            try {
                events.accept(line);
            } catch (RuntimeException e) {
                Thread current = Thread.currentThread();
                current.getUncaughtExceptionHandler().uncaughtException(current, e);
            }
        };
    }

    private void monitorInterfaces() {
        try (netlink;
                poller) {
            try {
                while (awaitChange()) {
                    monitor.refresh();
                }
            } finally {
                monitor.close();
            }
        } finally {
            closed.complete(null);
        }
    }

    private boolean awaitChange() {
        poller.watch(netlink.notificationFd());
        poller.sleep(monitor.watch(poller));
        netlink.discardNotifications();
        return !poller.isClosed();
    }

    @Override
    public Link link() {
        return monitor.link;
    }

    @Override
    public long mac() {
        return monitor.status().mac();
    }

    @Override
    public int mtu() {
        return monitor.status().mtu();
    }

    @Override
    public boolean isUp() {
        return monitor.status().up();
    }

    @Override
    public boolean isFallenBack() {
        return monitor.status().fallenBack();
    }

    @Override
    public int queueCount() {
        return queueCounts.length;
    }

    @Override
    public PortQueue queue(int index) {
        return monitor.queues.get(Objects.checkIndex(index, queueCount()));
    }

    @Override
    public Map<PortCounter, Long> counters() {
        var sums = new EnumMap<PortCounter, Long>(PortCounter.class);
        for (PortCounter counter : PortCounter.values()) {
            long ofQueues = Arrays.stream(queueCounts)
                    .mapToLong(counts -> counts.get(counter))
                    .sum();
            sums.put(counter, ofQueues + portCounts.get(counter));
        }
        return Collections.unmodifiableMap(sums);
    }

    /** Whether it stands by for a vhost-user front end, which comes a moment after the old process has stepped aside. */
    public boolean awaitsHandover() {
        return monitor.awaitsHandover();
    }

    @Override
    public void stepAside() {
        monitor.setSteppedAside(true);
    }

    @Override
    public void stepIn() {
        monitor.setSteppedAside(false);
    }

    @Override
    public void close() {
        poller.close();
        if (!thread.equals(Thread.currentThread())) { // if the listener called, the thread ends after it returns
            closed.join();
        }
    }

    @Override
    public String toString() {
        return spec;
    }
}
