package io.millrace.cli.replay;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.parser.Burst;
import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.Parser;
import io.millrace.parser.Verdict;
import io.millrace.vm.Field;
import io.millrace.vm.Machine;
import io.millrace.vm.Program;
import io.millrace.vm.Value;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the far end of a two-way capture. The capture's replies answer packets as they were captured, but a
 * real peer would answer them as the policy let them leave. So this notes how each packet's addresses and ports were
 * changed, and changes its replies to match before the engine sees them.
 *
 * <p>A translation outlasts its connection, as a peer's memory of it would, until newer ones push it out.
 */
final class ReplyTranslator {
    /** At most about 250 MB of heap. */
    static final int MAX_TRANSLATIONS = 1 << 20;

    /** A reply as the capture has it, and the port that it must arrive on. */
    private record Expected(int port, FiveTuple tuple) {}

    private record Side(Program ipv4, Program ipv6, Program port) {
        static Side of(Field ipv4, Field ipv6, Field port) {
            return new Side(setter(ipv4), setter(ipv6), setter(port));
        }

        private static Program setter(Field field) {
            return Program.builder().set(field, Value.operand(0)).build();
        }
    }

    private static final Side SOURCE = Side.of(Field.IPV4_SRC, Field.IPV6_SRC, Field.SRC_PORT);
    private static final Side DESTINATION = Side.of(Field.IPV4_DST, Field.IPV6_DST, Field.DST_PORT);

    /** The least recently used comes first. */
    private final Map<Expected, FiveTuple> translations = new LinkedHashMap<>(16, 0.75f, true);

    private final int capacity;
    private final EgressObserver observer;
    private final Parser parser = new Parser();
    private final Machine machine = new Machine();
    private final ByteBuffer operand = ByteBuffer.allocate(16);
    /** The current packet's tuple as it was captured, or null if its replies do not depend on how it leaves. */
    private @Nullable FiveTuple captured;

    private int capturedGroups;

    ReplyTranslator(int capacity, EgressObserver observer) {
        this.capacity = capacity;
        this.observer = observer;
    }

    /**
     * Call before the engine processes the burst's one packet. Rewrites the packet if it is a reply to a translated
     * one.
     */
    void translate(Burst burst) {
        captured = null;
        observer.watchFor(null);
        HeaderGroup ip = outermostIp(burst);
        if (ip == null) {
            return;
        }
        if (FiveTuple.isIcmpError(ip)) {
            FiveTuple quoted = FiveTuple.quotedIn(ip, burst.toArray(0));
            if (quoted != null) {
                FiveTuple reply = quoted.reversed();
                rewrite(burst, reply, translations.getOrDefault(new Expected(burst.ingress(0), reply), reply));
            }
            return;
        }
        FiveTuple tuple = FiveTuple.of(ip);
        FiveTuple wanted = translations.getOrDefault(new Expected(burst.ingress(0), tuple), tuple);
        if (ip.fragment() == Fragment.FIRST) {
            expect(burst.ingress(0), tuple.ofLaterFragments(), wanted.ofLaterFragments());
        }
        captured = ip.fragment() == Fragment.LATER ? null : tuple;
        capturedGroups = parser.headers(0).groupCount();
        observer.watchFor(captured == null ? null : wanted);
        rewrite(burst, tuple, wanted);
    }

    /** Call after the engine has processed the packet. Records how it was translated. */
    void learn(Burst burst) {
        EgressObserver.Departure left = burst.verdict(0) == Verdict.HOLD ? observer.departure() : departureOf(burst);
        if (captured != null && left != null) {
            learn(captured, left);
        }
    }

    /** Records the translation of a restored connection, whose requests were in an earlier part of the capture. */
    void learnRestored(Connection connection, int uplink) {
        FiveTuple request = FiveTuple.of(connection.protocol(), connection.client(), connection.server());
        FiveTuple leaving = request.between(connection.translatedClient(), connection.translatedServer());
        if (!leaving.equals(request)) {
            learn(
                    request,
                    new EgressObserver.Departure(
                            connection.isOutbound() ? uplink : connection.port().id(), leaving));
        }
    }

    private void learn(FiveTuple request, EgressObserver.Departure left) {
        if (left.tuple().source().version() != request.source().version()) {
            return;
        }
        FiveTuple reply = request.reversed();
        FiveTuple realReply = left.tuple().reversed();
        if (expect(left.port(), reply, realReply)) { // for fragments that overtake their first
            expect(left.port(), reply.ofLaterFragments(), realReply.ofLaterFragments());
        }
    }

    private EgressObserver.@Nullable Departure departureOf(Burst burst) {
        HeaderGroup ip = burst.verdict(0) == Verdict.FORWARD ? outermostIp(burst) : null;
        return ip == null || parser.headers(0).groupCount() != capturedGroups
                ? null
                : new EgressObserver.Departure(burst.egress(0), FiveTuple.of(ip));
    }

    /** Records what a captured reply must be rewritten to, and returns whether that changed the table. */
    private boolean expect(int port, FiveTuple reply, FiveTuple realReply) {
        Expected key = new Expected(port, reply);
        if (reply.equals(realReply)) {
            return translations.remove(key) != null;
        }
        FiveTuple old = translations.put(key, realReply);
        if (translations.size() > capacity) {
            translations.remove(translations.keySet().iterator().next());
        }
        return !realReply.equals(old);
    }

    private @Nullable HeaderGroup outermostIp(Burst burst) {
        parser.parse(burst);
        Headers headers = parser.headers(0);
        return !headers.status().isMalformed() && headers.group(0).hasIp() ? headers.group(0) : null;
    }

    /** On an ICMP error, the same instructions also rewrite the quoted packet. */
    private void rewrite(Burst burst, FiveTuple from, FiveTuple to) {
        setAddress(burst, SOURCE, from.source(), to.source());
        setAddress(burst, DESTINATION, from.destination(), to.destination());
        setPort(burst, SOURCE, from.sourcePort(), to.sourcePort());
        setPort(burst, DESTINATION, from.destinationPort(), to.destinationPort());
    }

    private void setAddress(Burst burst, Side side, Address from, Address to) {
        if (to.equals(from)) {
            return;
        }
        if (to.version() == 4) {
            machine.run(side.ipv4, burst, 0, operand.putInt(0, (int) to.low()).array());
        } else {
            machine.run(
                    side.ipv6,
                    burst,
                    0,
                    operand.putLong(0, to.high()).putLong(8, to.low()).array());
        }
    }

    private void setPort(Burst burst, Side side, int from, int to) {
        if (to != from && to >= 0) {
            machine.run(side.port, burst, 0, operand.putChar(0, (char) to).array());
        }
    }
}
