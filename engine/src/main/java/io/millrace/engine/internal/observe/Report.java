package io.millrace.engine.internal.observe;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Port;
import io.millrace.engine.internal.slowpath.HeaderText;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.tcp.TcpState;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** An explanation, and its text. {@code fate} is a {@link Descriptor} result, and {@code now} the time that it is about. */
@SuppressWarnings("ArrayRecordComponent") // nobody else has the array, and the accessor copies it
public record Report(
        Port ingress,
        List<String> groups,
        Lookup lookup,
        Optional<Connection> connection,
        List<Ruling> rulings,
        String program,
        List<Change> changes,
        List<String> notes,
        boolean isOutOfWindow,
        OptionalLong expectedSeq,
        OptionalLong expectedAck,
        int fate,
        Optional<Port> egress,
        byte[] result,
        long now)
        implements Explanation {
    private static final int LABEL_COLUMNS = 12;

    static String verdictText(int result, @Nullable Port egress) {
        return switch (Descriptor.verdictOf(result)) {
            case FORWARD -> "forwarded to " + egress;
            case DROP -> "dropped: " + Descriptor.reasonOf(result).label();
            case PUNT -> "punted to the exception queue";
            case HOLD, NONE -> "held for a later poll";
        };
    }

    @Override
    public Verdict verdict() {
        return Descriptor.verdictOf(fate);
    }

    @Override
    public Optional<DropReason> dropReason() {
        return verdict() == Verdict.DROP ? Optional.of(Descriptor.reasonOf(fate)) : Optional.empty();
    }

    @Override
    public byte[] result() {
        return result.clone();
    }

    @Override
    public String toString() {
        var text = new StringBuilder();
        section(text, "from", List.of(ingress.name()));
        section(text, "packet", groups);
        section(text, "lookup", List.of(lookupText()));
        section(text, "connection", connection.map(this::describe).orElse(List.of()));
        section(text, "layers", rulings);
        section(text, "program", program().lines().toList());
        section(text, "changes", changes);
        section(text, "notes", notes);
        section(text, "verdict", List.of(verdictText(fate, egress.orElse(null))));
        return text.toString();
    }

    private String lookupText() {
        return switch (lookup) {
            case L1, L2 -> lookup + " hit";
            case STALE -> "its connection is revalidated, since the policy has changed";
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
                        HeaderText.protocol(known.protocol()),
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
        if (known.userData() != 0) {
            lines.add("user data: " + known.userData());
        }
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
