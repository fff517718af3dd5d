package io.millrace.bench;

/** Small TCP segments of established connections, in bursts from the clients and from the uplink in turn. A miss voids the run. */
final class Forwarding implements Workload {
    final Gateway gateway;

    private final Sender clients;
    private final Sender server;
    private final long missesBefore;
    private boolean clientsNext;

    Forwarding(Gateway gateway, int flows) {
        this.gateway = gateway;
        clients = new Sender(gateway.inside, true, flows);
        server = new Sender(gateway.outside, false, flows);
        for (int first = 0; first < flows; first += BURST) {
            int count = Math.min(BURST, flows - first);
            gateway.handshake(first, count);
            for (int i = 0; i < count; i++) {
                clients.add(Draws.address(first + i), Draws.port(first + i));
                server.add(gateway.outsideAddresses[i], gateway.outsidePorts[i]);
            }
        }
        missesBefore = gateway.engine.counters().slowPath();
    }

    @Override
    public void burst() {
        clientsNext = !clientsNext;
        send(gateway, clientsNext);
    }

    /** One burst through any worker of the engine. The two directions may be sent at once, each on its own thread. */
    void send(Gateway through, boolean fromClients) {
        (fromClients ? clients : server).fill(through, BURST, fromClients ? server : clients);
        through.process();
        through.poll();
    }

    /** Starts a burst with this many of the clients' segments. */
    void fill(int count) {
        clients.fill(gateway, count, server);
    }

    /** Has every connection send data both ways. Each direction's first needs the whole tracker, which a short run would mostly measure. */
    Forwarding playRound(int flows) {
        for (int sent = 0; sent < 2 * flows; sent += BURST) {
            burst();
        }
        return this;
    }

    @Override
    public void verify() {
        Workload.require(gateway.engine.counters().slowPath() == missesBefore, "packets missed their flows");
    }

    @Override
    public void close() {
        gateway.close();
    }
}
