package io.millrace.store;

import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * What became of saved connections. Immutable.
 *
 * @param restored how many the engine took. At its limit, closed ones among them give way to later ones, as under traffic
 * @param refused how many it did not, for each reason that occurred
 * @param damage a line for a person about each damaged or missing file: what is wrong, what was lost, and where the file
 *     is set aside. The connections of lost pages cannot be counted
 */
public record Restoration(long restored, Map<Reason, Long> refused, List<String> damage) {
    /** Why an engine did not take a saved connection. More may be added. */
    public enum Reason {
        /** It has been idle past its timeout. */
        EXPIRED("idle past the timeout"),
        /** The engine has no port of its name. */
        NO_PORT("of a port that does not exist"),
        /** The engine's policy refuses it. */
        DENIED("denied by the policy"),
        /** The engine has it, or another with its reply's addresses. */
        EXISTS("already there"),
        /** Another endpoint has its NAT port. */
        NAT_PORT_TAKEN("with a NAT port that is taken"),
        /** The engine's table, its port's limit or its NAT pool is full. */
        NO_ROOM("over the connection limit"),
        /** Its record has a value that no packet could. */
        MALFORMED("malformed");

        private final String text;

        Reason(String text) {
            this.text = text;
        }
    }

    /** Copies the map and the list. */
    public Restoration {
        Map<Reason, Long> copy = new EnumMap<>(Reason.class);
        copy.putAll(refused);
        refused = Collections.unmodifiableMap(copy);
        damage = List.copyOf(damage);
    }

    /** Creates the result for state that had no damage. */
    public Restoration(long restored, Map<Reason, Long> refused) {
        this(restored, refused, List.of());
    }

    /** One line for a person, such as {@code restored 5 connections; left out 2 idle past the timeout}. Its wording may change. */
    @Override
    public String toString() {
        var reasons = new StringJoiner(", ", "; left out ", "").setEmptyValue("");
        refused.forEach((reason, count) -> reasons.add(count + " " + reason.text));
        return "restored " + restored + (restored == 1 ? " connection" : " connections")
                + (damage.isEmpty() ? "" : " from damaged state") + reasons;
    }
}
