package io.millrace.engine.internal.observe;

import io.millrace.engine.CapturedPacket;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.slowpath.HeaderText;
import io.millrace.engine.internal.slowpath.Trace;
import io.millrace.hash.internal.Scratch;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** All that a capture knows of one packet's way through a worker. Filled without allocating, and reused. */
public final class PacketTrace {
    private static final int MAX_ANSWERS = 12;

    public enum Level {
        L1("L1 hit"),
        L2("L2 hit"),
        SLOW("slow path"),
        POLLED("held, copied or made by the engine");

        private final String text;

        Level(String text) {
            this.text = text;
        }
    }

    public final Trace trace = new Trace(MAX_ANSWERS);
    public final PacketCopy arrived;
    public final PacketCopy left;
    public Level level = Level.SLOW;
    public int result;
    public long time;
    public @Nullable PortState ingress;
    public @Nullable PortState egress;

    // Of its whole burst.
    public int burstSize;
    public long parseNanos;
    public long lookupNanos;
    public long actionNanos;

    private PacketTrace(PacketCopy arrived, PacketCopy left) {
        this.arrived = arrived;
        this.left = left;
    }

    public static PacketTrace whole() {
        return new PacketTrace(new PacketCopy(CapturedPacket.MAX_BYTES), new PacketCopy(CapturedPacket.MAX_BYTES));
    }

    static PacketTrace headersOnly() {
        return new PacketTrace(new PacketCopy(PacketCopy.HEADER_BYTES), new PacketCopy(PacketCopy.HEADER_BYTES));
    }

    void copyFrom(PacketTrace other) {
        trace.copyFrom(other.trace);
        arrived.take(other.arrived);
        left.take(other.left);
        level = other.level;
        result = other.result;
        time = other.time;
        ingress = other.ingress;
        egress = other.egress;
        burstSize = other.burstSize;
        parseNanos = other.parseNanos;
        lookupNanos = other.lookupNanos;
        actionNanos = other.actionNanos;
    }

    String narrate(Scratch one, Scratch other) {
        var lines = new StringJoiner("\n");
        String from = level == Level.POLLED ? "" : "from " + ingress + ", ";
        lines.add(oneLine(from + Report.verdictText(result, egress) + "; " + level.text));
        trace.rulings().forEach(ruling -> lines.add(oneLine(ruling.toString())));
        if (level == Level.POLLED) {
            return lines.toString();
        }
        if (egress != null) {
            HeaderText.changes(arrived.parseIn(one), left.parseIn(other))
                    .forEach(change -> lines.add(change.toString()));
        }
        return lines.add("burst of %s: parse %s ns, look up %s ns, track and act %s ns"
                        .formatted(burstSize, parseNanos, lookupNanos, actionNanos))
                .toString();
    }

    /** A line feed in a name must not pass for the start of another line. */
    private static String oneLine(String text) {
        return text.replace("\n", "\\n");
    }
}
