package io.millrace.ports.internal.plane;

import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.ports.PortQueue;
import java.util.function.Consumer;

/** One worker's round of all the links. One thread at a time; {@link WorkerAgent} sees to that. */
final class Cycle {
    /** More than any ring holds, so that a discard ends under a flood. */
    private static final int MAX_DISCARDED_BURSTS = 1024;

    final Queues queues;
    final Tally tally;

    private final Plane plane;
    private final Worker worker;
    private final boolean announces;
    private final LinkWatch linkWatch;
    private final Screen screen;
    private final Resolver resolver;
    private final Egress egress;
    private final Burst received = new Burst(Burst.MAX_CAPACITY);
    private final Burst polled = new Burst(Burst.MAX_CAPACITY);
    private final Consumer<ExceptionPacket> unhandled = this::countPunt;

    Cycle(Plane plane, int index) {
        this.plane = plane;
        announces = index == 0;
        queues = new Queues(plane.attachments, index);
        tally = new Tally(plane.attachments.size());
        screen = new Screen(queues, plane.neighbours, tally);
        resolver = new Resolver(queues, plane.neighbours, tally, plane.maxFrameBytes());
        linkWatch = new LinkWatch(plane.attachments);
        worker = plane.engine.newWorker();
        egress = new Egress(worker, queues, resolver, tally);
    }

    /** Returns the work done. */
    int run(long now) {
        Layout layout = plane.layout();
        int work = resolver.release(layout, now);
        if (announces) {
            work += announce(now);
        }
        for (Side side : layout.sides) {
            work += forward(layout, side, now);
        }
        for (int link : layout.unusedLinks) {
            work += dropBurst(link, Count.NO_PORT);
        }
        work += poll(layout, now);
        if (work > 0 && plane.exceptions != null) {
            plane.exceptions.read(unhandled);
        }
        return work;
    }

    /** Sends what the engine has held and is now due, and receives nothing. */
    int poll(Layout layout, long now) {
        int work = worker.poll(polled.clear(), now);
        egress.send(layout, null, polled, now);
        queues.flush();
        return work;
    }

    long nextDeadline() {
        long deadline = Math.min(worker.nextDeadline(), resolver.nextDeadline());
        return announces ? Math.min(deadline, plane.announcer().nextDeadline()) : deadline;
    }

    boolean holdsPackets() {
        return worker.heldPackets() > 0;
    }

    void discard() {
        for (int link = 0; link < queues.all.size(); link++) {
            int bursts = 0;
            while (bursts < MAX_DISCARDED_BURSTS && dropBurst(link, Count.DISCARDED) > 0) {
                bursts++;
            }
        }
    }

    void close() {
        resolver.dropAll();
        worker.close();
    }

    private int announce(long now) {
        Announcer announcer = plane.announcer();
        if (linkWatch.sawNewPath(now)) {
            announcer.restart();
        }
        return announcer.announce(queues, tally, now);
    }

    private int dropBurst(int link, Count reason) {
        PortQueue queue = queues.of(link);
        int packets = queue.receive(received.clear());
        tally.add(link, reason, packets);
        queue.release();
        return packets;
    }

    private int forward(Layout layout, Side side, long now) {
        PortQueue queue = queues.of(side.index);
        int packets = queue.receive(received.clear().from(side.port));
        if (packets > 0) {
            Burst burst = screen.sift(side, received, now);
            worker.process(burst, now);
            egress.send(layout, side, burst, now);
            queue.release();
            queues.flush();
        }
        return packets;
    }

    private void countPunt(ExceptionPacket packet) {
        Side side = plane.layout().ofPort(packet.ingress().id());
        if (side != null && packet.kind() != ExceptionPacket.Kind.TCP_COPY) {
            tally.increment(side.index, Count.NO_CONTROLLER);
        }
    }
}
