package io.millrace.races;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * One worker of an engine with the ports lan and wan, and UDP between numbered clients and servers. Every client sends
 * from the same port, so under {@link #SNAT} they all want the same outside one. Checksums are left as they were.
 */
final class Station {
    static final Snat SNAT = Snat.to("203.0.113.1");
    static final int DROPPED = -1;

    private static final byte[] TEMPLATE =
            Frame.udp("10.0.0.0:40000", "198.51.100.0:80").noChecksum().bytes();
    private static final Layer PASS = decision -> {};
    private static final int MAX_POLLS = 4;
    private static final int CLIENTS = 0x0a000000;
    private static final int CLIENT_PORT = 40_000;
    private static final int SERVERS = 0xc6336400;
    private static final int SERVER_PORT = 80;
    private static final int OUTSIDE = 0xcb007101;
    // Offsets in a frame.
    private static final int SOURCE = 26;
    private static final int DESTINATION = 30;
    private static final int SOURCE_PORT = 34;
    private static final int DESTINATION_PORT = 36;

    long now;

    private final Worker worker;
    private final Port lan;
    private final Port wan;
    private final ByteBuffer packet = ByteBuffer.allocateDirect(TEMPLATE.length);
    private final Burst burst = new Burst();
    private Verdict lastVerdict = Verdict.FORWARD;

    Station(Engine engine) {
        worker = engine.newWorker();
        lan = engine.port("lan");
        wan = engine.port("wan");
    }

    /** Of a request, as it arrived. */
    static int clientOf(byte[] frame) {
        return ByteBuffer.wrap(frame).getInt(SOURCE) - CLIENTS;
    }

    /** Of a request. */
    static int serverOf(byte[] frame) {
        return ByteBuffer.wrap(frame).getInt(DESTINATION) - SERVERS;
    }

    /** Sends a request. Returns the port that it left from, or {@link #DROPPED}. */
    int out(int client, int server) {
        return send(lan, CLIENTS + client, CLIENT_PORT, SERVERS + server, SERVER_PORT)
                ? packet.getChar(SOURCE_PORT)
                : DROPPED;
    }

    /** Sends a reply to an outside port. Returns the client that got it, or {@link #DROPPED}. */
    int back(int server, int port) {
        return send(wan, SERVERS + server, SERVER_PORT, OUTSIDE, port) ? packet.getInt(DESTINATION) - CLIENTS : DROPPED;
    }

    /** Sends a request and its reply, which must both get through, and returns the outside port. */
    int converse(int client, int server) {
        int port = out(client, server);
        int answered = port == DROPPED ? DROPPED : back(server, port);
        if (answered != client) {
            throw new AssertionError("%s of client %d: %s"
                    .formatted(
                            port == DROPPED ? "the request" : "the reply",
                            client,
                            answered == DROPPED ? lastDrop() : "it went to client " + answered));
        }
        return port;
    }

    /** Why the last packet was dropped, if it was. */
    String lastDrop() {
        return lastVerdict == Verdict.DROP ? "dropped as " + worker.lastDropReason() : lastVerdict.toString();
    }

    /** The handle of a request's connection, which is made if need be. */
    long install(int client, int server) {
        write(CLIENTS + client, CLIENT_PORT, SERVERS + server, SERVER_PORT);
        burst.clear().from(lan).add(packet, 0, TEMPLATE.length);
        return worker.install(burst, 0, PASS, now);
    }

    boolean remove(long handle) {
        return worker.remove(handle, now);
    }

    int poll() {
        return worker.poll(burst.clear(), now);
    }

    /** Bounded, since what a suspended worker is ending counts as work until that one goes on. */
    void pollAll() {
        int polls = 0;
        while (poll() > 0 && polls < MAX_POLLS) {
            polls++;
        }
    }

    List<Long> handles() {
        List<Long> handles = new ArrayList<>();
        var cursor = new ConnectionCursor();
        for (Connection next = worker.next(cursor); next != null; next = worker.next(cursor)) {
            handles.add(next.handle());
        }
        return handles;
    }

    private boolean send(Port from, int source, int sourcePort, int destination, int destinationPort) {
        write(source, sourcePort, destination, destinationPort);
        lastVerdict = worker.process(from, packet, now);
        return lastVerdict == Verdict.FORWARD;
    }

    private void write(int source, int sourcePort, int destination, int destinationPort) {
        packet.clear().put(0, TEMPLATE);
        packet.putInt(SOURCE, source).putChar(SOURCE_PORT, (char) sourcePort);
        packet.putInt(DESTINATION, destination).putChar(DESTINATION_PORT, (char) destinationPort);
    }
}
