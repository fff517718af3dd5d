package io.millrace.ports.internal.plane;

import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.live.LinuxQueue;
import java.util.function.Consumer;

/**
 * One worker's duty cycle: it receives from every link, runs the engine and transmits. {@link WorkerAgent} ensures that
 * one thread runs it at a time.
 */
final class Cycle {
    /** More than any ring holds, so that a discard ends under a flood. */
    private static final int MAX_DISCARDED_BURSTS = 1024;

    final Queues queues;
    final WorkerCounters counters;

    private final DataplaneRuntime runtime;
    private final Worker worker;
    private final boolean announces;
    private final LinkWatch linkWatch;
    private final IngressFilter ingressFilter;
    private final NeighbourResolver resolver;
    private final RouterWatch routerWatch;
    private final Egress egress;
    private final Burst received = new Burst(Burst.MAX_CAPACITY);
    private final Burst polled = new Burst(Burst.MAX_CAPACITY);
    private final Consumer<ExceptionPacket> unhandled = this::countPunt;

    Cycle(DataplaneRuntime runtime, int index) {
        this.runtime = runtime;
        announces = index == 0;
        queues = new Queues(runtime.attachments, index);
        counters = new WorkerCounters(runtime.attachments.size());
        ingressFilter = new IngressFilter(queues, runtime.neighbours, counters);
        resolver = new NeighbourResolver(queues, runtime.neighbours, counters, runtime.maxFrameBytes());
        routerWatch = new RouterWatch(resolver);
        linkWatch = new LinkWatch(runtime.attachments);
        worker = runtime.engine.newWorker();
        egress = new Egress(worker, queues, resolver, counters);
    }

    /** Returns the work done. */
    int run(long now) {
        Topology topology = runtime.topology();
        int work = resolver.release(topology, now);
        if (announces) {
            work += announce(now) + routerWatch.run(topology, now);
        }
        for (Trunk trunk : topology.trunks) {
            work += forward(topology, trunk, now);
        }
        for (int link : topology.unusedLinks) {
            work += drop(link, queues.of(link).receive(received.clear()), DataplaneCounter.NO_PORT);
        }
        work += poll(topology, now);
        if (work > 0 && runtime.exceptions != null) {
            runtime.exceptions.read(unhandled);
        }
        return work;
    }

    /** Sends what the engine has held and is now due, and receives nothing. */
    int poll(Topology topology, long now) {
        int work = worker.poll(polled.clear(), now);
        egress.send(topology, false, polled, now);
        queues.flush();
        return work;
    }

    long nextDeadline() {
        long deadline = Math.min(worker.nextDeadline(), resolver.nextDeadline());
        deadline = Math.min(deadline, routerWatch.nextDeadline());
        return announces ? Math.min(deadline, runtime.announcer().nextDeadline()) : deadline;
    }

    boolean holdsPackets() {
        return worker.heldPackets() > 0;
    }

    void discard() {
        for (int link = 0; link < queues.all.size(); link++) {
            int bursts = 0;
            while (bursts < MAX_DISCARDED_BURSTS && dropDuplicates(link) > 0) {
                bursts++;
            }
        }
    }

    void close() {
        resolver.dropAll();
        worker.close();
    }

    private int announce(long now) {
        Announcer announcer = runtime.announcer();
        if (linkWatch.sawNewPath(now)) {
            announcer.restart();
        }
        return announcer.announce(queues, counters, now);
    }

    private int dropDuplicates(int link) {
        PortQueue queue = queues.of(link);
        received.clear();
        int packets = queue instanceof LinuxQueue live ? live.receiveDuplicates(received) : queue.receive(received);
        return drop(link, packets, DataplaneCounter.DISCARDED);
    }

    private int drop(int link, int packets, DataplaneCounter reason) {
        counters.add(link, reason, packets);
        queues.of(link).release();
        return packets;
    }

    private int forward(Topology topology, Trunk trunk, long now) {
        PortQueue queue = queues.of(trunk.link);
        int packets = queue.receive(received.clear().from(topology.ofLink(trunk.link).port));
        if (packets > 0) {
            Burst burst = ingressFilter.filter(topology, trunk, received, now);
            worker.process(burst, now);
            egress.send(topology, true, burst, now);
            queue.release();
            queues.flush();
        }
        return packets;
    }

    private void countPunt(ExceptionPacket packet) {
        LinkConfig config = runtime.topology().ofPort(packet.ingress().id());
        if (config != null && packet.kind() != ExceptionPacket.Kind.TCP_COPY) {
            counters.increment(config.index, DataplaneCounter.NO_CONTROLLER);
        }
    }
}
