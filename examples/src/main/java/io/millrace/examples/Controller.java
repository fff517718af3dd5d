package io.millrace.examples;

import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.Map;

/**
 * Policy outside the engine. The port punts what it does not know, and a controller, which may take its time, installs
 * the connections that it wants. Their later packets never reach it.
 */
public final class Controller {
    /** Stands for something too slow to ask on the packet path, such as a database. */
    private static final Map<String, Endpoint> DIRECTORY = Map.of("192.0.2.53:53", Endpoint.of("198.51.100.7:5353"));

    private final Engine engine;
    /** A worker of its own, so that the controller could have a thread of its own. */
    private final Worker worker;

    private final Burst burst = new Burst(1);

    private Controller(Engine engine, Worker worker) {
        this.engine = engine;
        this.worker = worker;
    }

    public static void main(String[] args) {
        try (Engine engine = Engine.builder()
                        .maxConnections(10_000)
                        .uplink("wan")
                        .port("vm", Decision::punt)
                        .build();
                Worker dataplane = engine.newWorker();
                Worker control = engine.newWorker()) {
            send(dataplane, engine, "vm", Frame.udp("10.0.0.5:40000", "192.0.2.53:53"));
            send(dataplane, engine, "vm", Frame.udp("10.0.0.5:40000", "192.0.2.99:53"));

            engine.exceptions().poll(new Controller(engine, control)::decide, 100);

            send(dataplane, engine, "wan", Frame.udp("198.51.100.7:5353", "10.0.0.5:40000"));
            send(dataplane, engine, "vm", Frame.udp("10.0.0.5:40000", "192.0.2.53:53"));
        }
    }

    private void decide(ExceptionPacket packet) {
        if (packet.kind() != ExceptionPacket.Kind.PUNTED) {
            return; // the copy of a SYN, FIN or RST
        }
        int index = packet.addTo(burst.clear());
        String wanted = Dissection.of(burst.toArray(index)).destination();
        Endpoint server = DIRECTORY.get(wanted);
        if (server == null) {
            System.out.println("controller: no such service as " + wanted);
            return;
        }
        long now = System.nanoTime();
        worker.install(burst, index, decision -> decision.setDestination(server), now);
        worker.resend(burst, now); // so that the first packet is not lost; one that was refused stays dropped
        if (burst.verdict(index) == Verdict.FORWARD) {
            System.out.printf(
                    "controller: installed; %s gets %s%n",
                    engine.port(burst.egress(index)).name(), Dissection.of(burst.toArray(index)));
        }
    }

    private static void send(Worker worker, Engine engine, String port, Frame frame) {
        byte[] packet = frame.bytes();
        var verdict = worker.process(engine.port(port), ByteBuffer.wrap(packet), System.nanoTime());
        System.out.println("dataplane: " + verdict + " " + Dissection.of(packet));
    }
}
