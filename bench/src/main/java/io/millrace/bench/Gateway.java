package io.millrace.bench;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.policy.Microcode;
import io.millrace.policy.Snat;

/** One worker of an engine with the ports lan and wan, and the clients that talk through it. */
final class Gateway implements AutoCloseable {
    static final Layer SNAT = Snat.to("203.0.113.0/26");
    static final Layer HOP = Microcode.of("dec_ttl", "dec_ttl");

    private static final long NANOS_PER_BURST = 1000;

    final Engine engine;
    final Worker worker;
    final Slots slots = new Slots();
    final Port lan;
    final Port wan;
    final Shape inside;
    final Shape outside;
    /** The outside address and port of each client of the last burst that was sent out and noted. */
    final int[] outsideAddresses = new int[Workload.BURST];

    final int[] outsidePorts = new int[Workload.BURST];
    long now;

    private final Burst polled = new Burst();
    private final Template syn;
    private final Template synAck;
    private final Template ack;

    Gateway(Engine engine, Shape shape) {
        this(engine, shape, shape);
    }

    Gateway(Engine engine, Shape inside, Shape outside) {
        this.engine = engine;
        this.inside = inside;
        this.outside = outside;
        worker = engine.newWorker();
        lan = engine.port("lan");
        wan = engine.port("wan");
        syn = Template.of(inside, true, "S", 0, 0);
        synAck = Template.of(outside, false, "SA", 0, 1);
        ack = Template.of(inside, true, "A", 1, 1);
    }

    static Engine.Builder engine(int connections, Layer... layers) {
        return Engine.builder().maxConnections(connections).uplink("wan").port("lan", layers);
    }

    /** Opens flows by real handshakes, so that their windows are enforced. Both ends are then at sequence number 1. */
    void establish(int flows) {
        for (int first = 0; first < flows; first += Workload.BURST) {
            int count = Math.min(Workload.BURST, flows - first);
            handshake(first, count);
        }
    }

    void handshake(int firstFlow, int count) {
        sendOut(syn, firstFlow, count);
        noteOutside(count);
        sendBack(synAck, count);
        acknowledge(firstFlow, count);
    }

    /** Notes where the clients of the burst that was just sent out are seen from outside. */
    void noteOutside(int count) {
        for (int i = 0; i < count; i++) {
            outsideAddresses[i] = Slots.get32(slots.result(i) + outside.addressOffset(true));
            outsidePorts[i] = Slots.get16(slots.result(i) + outside.tcpOffset());
        }
    }

    /** The last packet of a handshake, which may be sent again. */
    void acknowledge(int firstFlow, int count) {
        sendOut(ack, firstFlow, count);
    }

    void sendOut(Template template, int firstFlow, int count) {
        slots.burst.clear().from(lan);
        for (int i = 0; i < count; i++) {
            add(template, i, Draws.address(firstFlow + i), Draws.port(firstFlow + i));
        }
        process();
    }

    /** To the clients of the last handshake. */
    void sendBack(Template template, int count) {
        slots.burst.clear().from(wan);
        for (int i = 0; i < count; i++) {
            add(template, i, outsideAddresses[i], outsidePorts[i]);
        }
        process();
    }

    void add(Template template, int index, int address, int port) {
        long frame = slots.address(index);
        template.write(frame, address, port);
        slots.burst.addNative(frame, template.length);
    }

    void process() {
        worker.process(slots.burst, now += NANOS_PER_BURST);
        slots.requireForwarded();
    }

    void poll() {
        worker.poll(polled.clear(), now);
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }
}
