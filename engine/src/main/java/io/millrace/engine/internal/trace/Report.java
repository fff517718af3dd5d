package io.millrace.engine.internal.trace;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Port;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.tcp.TcpState;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** An explanation. The worker that makes it fills it in, and nothing changes it afterwards. */
public final class Report implements Explanation {
    private static final int LABEL_COLUMNS = 12;

    public final List<String> notes = new ArrayList<>();
    public final StringBuilder program = new StringBuilder();
    public Lookup lookup = Lookup.NONE;
    public @Nullable Connection connection;

    private final Port ingress;
    private final long now;
    private List<String> groups = List.of();
    private List<Ruling> rulings = List.of();
    private List<Change> changes = List.of();
    private int result;
    private @Nullable Port egress;
    private byte[] bytes = {};
    private boolean outOfWindow;
    private OptionalLong expectedSeq = OptionalLong.empty();
    private OptionalLong expectedAck = OptionalLong.empty();

    public Report(Port ingress, long now) {
        this.ingress = ingress;
        this.now = now;
    }

    static String verdictText(int result, @Nullable Port egress) {
        return switch (Descriptor.verdictOf(result)) {
            case FORWARD -> "forwarded to " + egress;
            case DROP -> "dropped: " + Descriptor.reasonOf(result).label();
            case PUNT -> "punted to the exception queue";
            case HOLD, NONE -> "held for a later poll";
        };
    }

    public void noteOutOfWindow(OptionalLong seq, OptionalLong ack) {
        outOfWindow = true;
        expectedSeq = seq;
        expectedAck = ack;
        notes.add("it is outside the TCP window, and changes no state"
                + (seq.isEmpty() ? "" : "; seq " + seq.getAsLong() + " and ack " + ack.getAsLong() + " come next"));
    }

    /** Both packets are parsed. */
    public Report conclude(Packet before, Packet after, Trace trace, int finalResult, @Nullable Port finalEgress) {
        groups = Headers.describe(before);
        rulings = trace.rulings();
        changes = finalEgress == null ? List.of() : Headers.changes(before, after);
        result = finalResult;
        egress = finalEgress;
        bytes = new byte[after.length];
        Memory.copy(after.address, bytes, 0, bytes.length);
        if (trace.failure != null) {
            notes.add("the layer threw " + trace.failure);
        }
        return this;
    }

    @Override
    public Port ingress() {
        return ingress;
    }

    @Override
    public List<String> groups() {
        return groups;
    }

    @Override
    public Lookup lookup() {
        return lookup;
    }

    @Override
    public Optional<Connection> connection() {
        return Optional.ofNullable(connection);
    }

    @Override
    public List<Ruling> rulings() {
        return rulings;
    }

    @Override
    public String program() {
        return program.toString();
    }

    @Override
    public List<Change> changes() {
        return changes;
    }

    @Override
    public List<String> notes() {
        return List.copyOf(notes);
    }

    @Override
    public boolean isOutOfWindow() {
        return outOfWindow;
    }

    @Override
    public OptionalLong expectedSeq() {
        return expectedSeq;
    }

    @Override
    public OptionalLong expectedAck() {
        return expectedAck;
    }

    @Override
    public Verdict verdict() {
        return Descriptor.verdictOf(result);
    }

    @Override
    public Optional<DropReason> dropReason() {
        return verdict() == Verdict.DROP ? Optional.of(Descriptor.reasonOf(result)) : Optional.empty();
    }

    @Override
    public Optional<Port> egress() {
        return Optional.ofNullable(egress);
    }

    @Override
    public byte[] result() {
        return bytes.clone();
    }

    @Override
    public String toString() {
        var text = new StringBuilder();
        section(text, "from", List.of(ingress.name()));
        section(text, "packet", groups);
        section(text, "lookup", List.of(lookupText()));
        section(text, "connection", connection == null ? List.of() : describe(connection));
        section(text, "layers", rulings);
        section(text, "program", program().lines().toList());
        section(text, "changes", changes);
        section(text, "notes", notes);
        section(text, "verdict", List.of(verdictText(result, egress)));
        return text.toString();
    }

    private String lookupText() {
        return switch (lookup) {
            case L1, L2 -> lookup + " hit";
            case STALE -> "its connection is judged again, since the policy has changed";
            case NEW_FLOW -> "a new flow of a connection";
            case RELATED -> "it follows a connection";
            case BYPASSED -> "it has a connection, and the fast path is off";
            case MISS -> "miss";
            case NONE -> "none";
        };
    }

    private List<String> describe(Connection known) {
        List<String> lines = new ArrayList<>();
        TcpState state = known.tcpState();
        lines.add("%s %s > %s%s, idle %s"
                .formatted(
                        Headers.protocol(known.protocol()),
                        known.client(),
                        known.server(),
                        state == null ? "" : ", " + state.label(),
                        secondsSince(known.lastSeenNanos())));
        if (!known.translatedClient().equals(known.client())
                || !known.translatedServer().equals(known.server())) {
            lines.add("leaves as " + known.translatedClient() + " > " + known.translatedServer());
        }
        lines.add("packets: " + known.clientPackets() + " from the client, " + known.serverPackets()
                + " from the server");
        DropReason lastDrop = known.lastDrop();
        if (lastDrop != null) {
            lines.add("last drop: " + lastDrop.label() + ", " + secondsSince(known.lastDropNanos()) + " ago");
        }
        return lines;
    }

    private String secondsSince(long time) {
        return String.format(Locale.ROOT, "%.1f s", Math.max(0, (double) now - time) / 1e9);
    }

    /** Names are users' text, so control characters do not reach a terminal. */
    private static void section(StringBuilder text, String label, List<?> lines) {
        for (int i = 0; i < lines.size(); i++) {
            String head = i == 0 ? label : "";
            text.append(head)
                    .append(" ".repeat(LABEL_COLUMNS - head.length()))
                    .append(lines.get(i).toString().replaceAll("[\\p{Cc}\\p{Cf}]", "?"))
                    .append('\n');
        }
    }
}
