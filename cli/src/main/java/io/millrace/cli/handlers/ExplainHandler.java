package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.replay.LinkConverter;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.internal.plane.NextHopFinder;
import io.millrace.tcp.TcpState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Explains a packet, or a tuple made into one. */
final class ExplainHandler implements RequestHandler {
    private static final int HEADROOM = 256;
    private static final int WINDOW_TRIES = 4;

    private final ManagedEngine managed;

    ExplainHandler(ManagedEngine managed) {
        this.managed = managed;
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        Port from = managed.port(
                "--from",
                request.value("--from")
                        .orElseThrow(() -> new UsageException(
                                "say where the packet arrives, with --from and one of " + managed.portNames())));
        Explanation explanation = request.has("tuple") ? ofTuple(from, request) : ofPacket(from, request);
        long offset = managed.epochOffset();
        var report = new ExplanationReport(
                explanation,
                explanation.connection().map(connection -> ConnectionRow.of(connection, offset)),
                caveats(request, explanation),
                managed.policy().sourceMap(),
                managed.now() + offset);
        reply.print(request.has("--json") ? report.toJson() : report.toText());
    }

    /**
     * Warns where a tuple's made-up fields differ from the connection's real packets, since that could look like a
     * fault.
     */
    private List<String> caveats(Request request, Explanation explanation) {
        List<String> caveats = new ArrayList<>();
        if (request.has("tuple") && explanation.connection().isPresent()) {
            if (explanation.lookup() == Explanation.Lookup.NEW_FLOW && !request.has("--src-mac")) {
                caveats.add("a tuple's MACs are made up, unless --src-mac and --dst-mac give them");
            }
            if (!request.has("--seq") && explanation.isOutOfWindow()) {
                caveats.add("the tuple's sequence numbers are made up, so only --seq and --ack can test the window");
            }
        }
        nextHopNote(explanation).ifPresent(caveats::add);
        return caveats;
    }

    /** Names the router whose MAC a live port will fill in, which the program and the changes cannot show. */
    private Optional<String> nextHopNote(Explanation explanation) {
        List<PortPolicy> ports = managed.policy().ports();
        return explanation
                .egress()
                .filter(egress -> egress.link() == Link.ETHERNET)
                .flatMap(egress -> NextHopFinder.find(
                        ports,
                        egress.name().equals(managed.policy().uplink()) ? null : egress.policy(),
                        explanation.result()))
                .map(router -> "it goes to the router at " + router + ", whose MAC a live port fills in");
    }

    /** Explains a tuple. For TCP it uses the connection's next segment, or a SYN if there is no connection. */
    private Explanation ofTuple(Port from, Request request) {
        var tuple = new Tuple(request);
        Explanation later = explain(burstOf(from, from.link(), tuple.packet(from, Tuple.ACK)));
        boolean opens = tuple.isTcp()
                && later.connection()
                        .map(Connection::tcpState)
                        .map(state -> state == TcpState.SYN_SENT || state == TcpState.CLOSED || state == TcpState.RESET)
                        .orElse(true);
        if (!opens) {
            return request.has("--seq") || request.has("--ack") ? later : inWindow(from, tuple, later);
        }
        boolean answers = later.connection()
                .map(connection ->
                        tuple.isFrom(connection.translatedServer()) && connection.tcpState() == TcpState.SYN_SENT)
                .orElse(false);
        return explain(burstOf(from, from.link(), tuple.packet(from, Tuple.SYN | (answers ? Tuple.ACK : 0))));
    }

    /**
     * Explains the tuple with the sequence numbers that the connection expects. It retries, because a busy connection
     * advances meanwhile.
     */
    private Explanation inWindow(Port from, Tuple tuple, Explanation first) {
        Explanation latest = first;
        for (int tries = 0; tries < WINDOW_TRIES && latest.expectedSeq().isPresent(); tries++) {
            tuple.number((int) latest.expectedSeq().orElseThrow(), (int)
                    latest.expectedAck().orElseThrow());
            latest = explain(burstOf(from, from.link(), tuple.packet(from, Tuple.ACK)));
        }
        return latest;
    }

    private Explanation ofPacket(Port from, Request request) throws CommandException {
        Link link = request.value("link").map(Link::valueOf).orElse(from.link());
        Burst burst = burstOf(from, link, request.body());
        request.number("wire-length", 0, Integer.MAX_VALUE)
                .ifPresent(bytes -> burst.setWireLength(0, bytes.intValue()));
        if (!new LinkConverter().convert(burst, from.link())) {
            throw new CommandException("the frame is not IP, and \"" + from.name() + "\" has 'link: ip'");
        }
        return explain(burst);
    }

    private Explanation explain(Burst burst) {
        return managed.withWorker(worker -> worker.explain(burst, 0, managed.now()));
    }

    private static Burst burstOf(Port from, Link link, byte[] packet) {
        if (packet.length > Burst.MAX_PACKET_BYTES) {
            throw new UsageException("a packet has at most " + Formats.count(Burst.MAX_PACKET_BYTES, "byte"));
        }
        Burst burst = new Burst(1).from(from).link(link).headroom(HEADROOM);
        burst.add(ByteBuffer.allocate(HEADROOM + packet.length).put(HEADROOM, packet), HEADROOM, packet.length);
        return burst;
    }
}
