package io.millrace.engine.internal.trace;

import io.millrace.engine.CapturedPacket;
import io.millrace.engine.internal.port.PortState;
import io.millrace.hash.internal.Scratch;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** All that a capture knows of one packet's way through a worker. Filled without allocating, and reused. */
public final class Journey {
    private static final int MAX_ANSWERS = 12;

    public enum Path {
        L1("L1 hit"),
        L2("L2 hit"),
        SLOW("slow path"),
        POLLED("held, copied or made by the engine");

        private final String text;

        Path(String text) {
            this.text = text;
        }
    }

    public final Trace trace = new Trace(MAX_ANSWERS);
    public final Copy arrived;
    public final Copy left;
    public Path path = Path.SLOW;
    public int result;
    public long time;
    public @Nullable PortState ingress;
    public @Nullable PortState egress;

    // Of its whole burst.
    public int burstSize;
    public long parseNanos;
    public long lookupNanos;
    public long actionNanos;

    private Journey(Copy arrived, Copy left) {
        this.arrived = arrived;
        this.left = left;
    }

    public static Journey whole() {
        return new Journey(new Copy(CapturedPacket.MAX_BYTES), new Copy(CapturedPacket.MAX_BYTES));
    }

    static Journey headersOnly() {
        return new Journey(new Copy(Copy.HEADER_BYTES), new Copy(Copy.HEADER_BYTES));
    }

    void copyFrom(Journey other) {
        trace.copyFrom(other.trace);
        arrived.take(other.arrived);
        left.take(other.left);
        path = other.path;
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
        String from = path == Path.POLLED ? "" : "from " + ingress + ", ";
        lines.add(oneLine(from + Report.verdictText(result, egress) + "; " + path.text));
        trace.rulings().forEach(ruling -> lines.add(oneLine(ruling.toString())));
        if (path == Path.POLLED) {
            return lines.toString();
        }
        if (egress != null) {
            Headers.changes(arrived.parseIn(one), left.parseIn(other)).forEach(change -> lines.add(change.toString()));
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
