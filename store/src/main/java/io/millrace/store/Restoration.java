package io.millrace.store;

import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.StringJoiner;

/**
 * What became of saved connections. Immutable.
 *
 * @param restored how many the engine took
 * @param refused how many it did not, for each reason that occurred
 */
public record Restoration(long restored, Map<Reason, Long> refused) {
    /** Why an engine did not take a saved connection. More may be added. */
    public enum Reason {
        EXPIRED("idle past the timeout"),
        NO_PORT("of a port that does not exist"),
        DENIED("denied by the policy"),
        EXISTS("already there"),
        NAT_PORT_TAKEN("with a NAT port that is taken"),
        NO_ROOM("over the connection limit"),
        MALFORMED("malformed");

        private final String text;

        Reason(String text) {
            this.text = text;
        }
    }

    public Restoration {
        Map<Reason, Long> copy = new EnumMap<>(Reason.class);
        copy.putAll(refused);
        refused = Collections.unmodifiableMap(copy);
    }

    /** One line for a person, such as {@code restored 5 connections; left out 2 idle past the timeout}. */
    @Override
    public String toString() {
        var reasons = new StringJoiner(", ", "; left out ", "").setEmptyValue("");
        refused.forEach((reason, count) -> reasons.add(count + " " + reason.text));
        return "restored " + restored + (restored == 1 ? " connection" : " connections") + reasons;
    }
}
