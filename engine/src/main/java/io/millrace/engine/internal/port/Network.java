package io.millrace.engine.internal.port;

import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Generation;
import java.util.List;

/**
 * The ports that reach each other directly. Immutable.
 *
 * @param destinations by all that they own but a VNI, since they use no tunnel among themselves
 * @param addresses by their addresses alone
 * @param generation retired when a port joins
 */
record Network(Owners destinations, Owners addresses, Generation generation) {
    /** For the ports that are in none. */
    static final Network NONE = new Network(Owners.EMPTY, Owners.EMPTY, new Generation());

    Network plus(List<PortConfig> members, Generation next) {
        return new Network(
                destinations.plus(members, Rule::hasDestination, Rule::withoutVni),
                addresses.plus(members, Rule::hasDestination, Rule::onlyDestination),
                next);
    }
}
