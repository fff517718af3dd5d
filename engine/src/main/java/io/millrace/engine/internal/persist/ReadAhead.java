package io.millrace.engine.internal.persist;

import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.Sweeper;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.TupleStack;
import java.util.List;

/**
 * Fetches together the memory that several connections will need one by one, so that their cache misses overlap. It changes
 * nothing. The {@code standby-join} and {@code standby-churn} benchmarks earn it.
 */
final class ReadAhead {
    /** Few enough that what was fetched for the first is still cached at the last. */
    static final int CONNECTIONS = 32;

    private final Ports ports;
    private final Sweeper sweeper;
    private final Mappings mappings;
    private final FlowKey key = new FlowKey();
    private final TupleStack reply = new TupleStack();
    private final long[] lines = new long[CONNECTIONS * Sweeper.LINES];
    private final long[] flowHashes = new long[2 * CONNECTIONS];
    private final long[] mappingHashes = new long[CONNECTIONS];

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    ReadAhead(Ports ports, Sweeper sweeper, Mappings mappings) {
        this.ports = ports;
        this.sweeper = sweeper;
        this.mappings = mappings;
    }

    /** For saving, updating or ending the connections at these indexes, which need not be in use. */
    void existing(Connections table, int[] indexes, int count) {
        int listed = 0;
        for (int i = 0; i < count; i++) {
            lines[listed++] = table.record(indexes[i]);
            lines[listed++] = table.record(indexes[i]) + 64;
            lines[listed++] = table.deadlineAddress(indexes[i]);
            lines[listed++] = table.evictable.addressOf(indexes[i]);
        }
        touched = Memory.touch(lines, listed);
        listed = 0;
        for (int i = 0; i < count; i++) {
            if (table.isInitialised(indexes[i])) {
                listed = sweeper.listLines(table, indexes[i], lines, listed);
            }
        }
        touched += Memory.touch(lines, listed);
    }

    /** For restoring these well-formed connections. Their replies' keys are guessed, rightly for a NAT or a balancer. */
    void arriving(Connections table, List<SavedConnection> connections) {
        int flows = 0;
        int leases = 0;
        for (int i = 0; i < connections.size(); i++) {
            SavedConnection saved = connections.get(i);
            PortState ingress = ports.find(saved.ingress);
            PortState port = ports.find(saved.port);
            if (ingress == null || port == null) {
                continue;
            }
            flowHashes[flows++] = key.set(saved.request, ingress.id()).hashIn(table.flows);
            reply.copyFrom(saved.request.groups, 1);
            reply.innermost().copyValues(saved.leaving);
            reply.reverse();
            flowHashes[flows++] = key.set(reply, (ingress == port ? ports.uplinkId : port.id()) & 0xffff)
                    .hashIn(table.flows);
            if (saved.leases > 0) {
                mappingHashes[leases++] = mappings.hashOf(port.id(), saved.request.innermost());
            }
        }
        touched = mappings.touchAll(mappingHashes, leases) + table.flows.touchAll(flowHashes, flows);
    }
}
