package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.Envelopes;
import io.millrace.engine.internal.state.Graveyard;
import io.millrace.flowtable.internal.Access;

/** One worker's ways into one table of connections. It has two while the engine grows. */
final class Site {
    final Connections connections;
    final Access access;
    final Envelopes envelopes;
    final Graveyard graveyard;

    Site(Connections connections, int thread, boolean fullKeys) {
        this.connections = connections;
        access = new Access(connections.flows, thread);
        envelopes = new Envelopes(connections, fullKeys);
        graveyard = new Graveyard(connections);
    }
}
