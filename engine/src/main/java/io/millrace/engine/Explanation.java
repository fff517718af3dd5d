package io.millrace.engine;

import io.millrace.engine.internal.observe.Report;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What would become of a packet, and why; from {@link Worker#explain}. Immutable. {@code toString} sets it all out for a
 * person. The wording of any text may change between releases.
 */
public sealed interface Explanation permits Report {
    /** What the flow table has for the packet. More may be added. */
    enum Lookup {
        /** A flow, which the explaining worker's own cache also has. */
        L1,
        L2,
        /** A connection whose policy has changed, and which is revalidated. */
        STALE,
        /** A connection, which has yet to admit a packet with these outer headers or in this direction. */
        NEW_FLOW,
        /** The connection that an ICMP error is about, or that a later fragment is of. */
        RELATED,
        /** A connection, while the fast path is off. */
        BYPASSED,
        MISS,
        /** It was not looked up: it is malformed, not IP, or ahead of its first fragment. */
        NONE
    }

    /**
     * One layer's answer.
     *
     * @param layer its place in the port's policy, from 1
     * @param name from {@link Layer#name}; for a layer that it {@linkplain Decision#ask asked}, then the choice, place
     *     and name
     * @param rule the place of the rule that matched, among the layer's for that direction, from 1; or 0
     */
    record Ruling(String port, boolean outbound, int layer, String name, int rule, String outcome) {
        @Override
        public String toString() {
            return "%s %s, layer %d (%s)%s: %s"
                    .formatted(port, outbound ? "out" : "in", layer, name, rule == 0 ? "" : ", rule " + rule, outcome);
        }
    }

    /** A field, as microcode names it, or a whole header group. A value is empty where the packet lacks it. */
    record Change(String field, String before, String after) {
        @Override
        public String toString() {
            return field + " " + (before.isEmpty() ? "none" : before) + " -> " + (after.isEmpty() ? "none" : after);
        }
    }

    Port ingress();

    /** How it parsed: a line for each header group, outermost first. */
    List<String> groups();

    Lookup lookup();

    /** The connection that it belongs to, as that now is. */
    Optional<Connection> connection();

    /** In order. For a packet that hits a flow, those that its connection's first packet would get. */
    List<Ruling> rulings();

    /** The microcode that runs, with the connection's operands in comments; empty if there is none. */
    String program();

    /** Checksums are left out. Empty unless it is forwarded. */
    List<Change> changes();

    /** Whatever else bears on it: its TCP window, a meter on its way, an answer to its sender. */
    List<String> notes();

    /** Whether it is a TCP segment outside its connection's window. Only a strict port drops it for that. */
    boolean isOutOfWindow();

    /** For such a segment, the unsigned sequence number that comes next. Empty until both ends have sent. */
    OptionalLong expectedSeq();

    /** The acknowledgement number that goes with {@link #expectedSeq}. */
    OptionalLong expectedAck();

    Verdict verdict();

    Optional<DropReason> dropReason();

    Optional<Port> egress();

    /** A copy of the packet as it would leave, or as it was when it stopped. */
    byte[] result();
}
