package io.millrace.bench;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.KeyProfile;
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
    /** The outside address and port of each client of the last burst that was sent out and noted. */
    final int[] outsideAddresses = new int[Workload.BURST];

    final int[] outsidePorts = new int[Workload.BURST];
    long now;

    private final Shape shape;
    private final Template syn;
    private final Template synAck;
    private final Template ack;

    Gateway(Engine engine, Shape shape) {
        this.engine = engine;
        this.shape = shape;
        worker = engine.newWorker();
        lan = engine.port("lan");
        wan = engine.port("wan");
        syn = Template.of(shape, true, "S", 0, 0);
        synAck = Template.of(shape, false, "SA", 0, 1);
        ack = Template.of(shape, true, "A", 1, 1);
    }

    static Engine.Builder engine(int connections, Layer... layers) {
        return Engine.builder()
                .keyProfile(KeyProfile.FIVE_TUPLE)
                .maxConnections(connections)
                .uplink("wan")
                .port("lan", layers);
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
        for (int i = 0; i < count; i++) {
            outsideAddresses[i] = Slots.get32(slots.result(i) + shape.addressOffset(true));
            outsidePorts[i] = Slots.get16(slots.result(i) + shape.tcpOffset());
        }
        sendBack(synAck, count);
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

    @Override
    public void close() {
        worker.close();
        engine.close();
    }
}
