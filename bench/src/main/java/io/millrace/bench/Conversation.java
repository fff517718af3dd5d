package io.millrace.bench;

import java.util.SplittableRandom;

/**
 * Request and response on every connection, in a shuffled order. Each segment acknowledges new data, so the tracker must
 * read the other direction's window for every one: its worst case.
 */
final class Conversation implements Workload {
    private static final int PAYLOAD = 10;

    private final Gateway gateway;
    private final Template request =
            new Template(Shape.IPV4, true, Shape.IPV4.segment(true).payload(PAYLOAD));
    private final Template response =
            new Template(Shape.IPV4, false, Shape.IPV4.segment(false).payload(PAYLOAD));
    /** Flow, outside address and outside port, in the order of sending. */
    private final int[][] clients;

    private int next;
    private int rounds;

    Conversation(int flows) {
        Workload.require(flows % BURST == 0, "FLOWS must be a multiple of " + BURST);
        // Strict, so that a segment outside the window would be dropped, and void the run.
        gateway = new Gateway(Gateway.engine(flows, Gateway.SNAT, Gateway.HOP).build(), Shape.IPV4);
        gateway.lan.replace(gateway.lan.policy().strictTcp(true));
        clients = new int[3][flows];
        SplittableRandom random = new SplittableRandom(1);
        for (int flow = 0; flow < flows; flow++) {
            if (flow % BURST == 0) {
                gateway.handshake(flow, BURST);
            }
            int place = random.nextInt(flow + 1);
            insert(0, flow, place, flow);
            insert(1, flow, place, gateway.outsideAddresses[flow % BURST]);
            insert(2, flow, place, gateway.outsidePorts[flow % BURST]);
        }
    }

    private void insert(int column, int end, int place, int value) {
        clients[column][end] = clients[column][place];
        clients[column][place] = value;
    }

    @Override
    public void burst() {
        boolean responding = (rounds & 1) != 0;
        int seq = 1 + PAYLOAD * (rounds >> 1);
        gateway.slots.burst.clear().from(responding ? gateway.wan : gateway.lan);
        for (int i = 0; i < BURST; i++, next++) {
            if (responding) {
                gateway.add(response, i, clients[1][next], clients[2][next]);
            } else {
                gateway.add(request, i, Draws.address(clients[0][next]), Draws.port(clients[0][next]));
            }
            request.setNumbers(gateway.slots.address(i), seq, responding ? seq + PAYLOAD : seq);
        }
        gateway.process();
        if (next == clients[0].length) {
            next = 0;
            rounds++;
        }
    }

    @Override
    public void close() {
        gateway.close();
    }
}
