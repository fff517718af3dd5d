package io.millrace.bench;

import io.millrace.store.ConnectionStore;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Another workload, while a store's thread keeps its engine's connections. */
final class Stored implements Workload {
    private final Workload workload;
    private final StateFolder folder;
    private final ConnectionStore store;

    private Stored(Workload workload, Gateway gateway) {
        this.workload = workload;
        try {
            folder = new StateFolder();
            store = folder.storeFor(gateway).open();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        StateFolder.catchUp(store);
        store.start();
    }

    static Stored nat(int flows) {
        Forwarding nat = Workloads.nat(flows);
        return new Stored(nat, nat.gateway);
    }

    static Stored connections(int others) {
        WholeConnections connections = new WholeConnections(others);
        return new Stored(connections, connections.gateway);
    }

    @Override
    public void burst() {
        workload.burst();
    }

    @Override
    public void verify() {
        workload.verify();
        folder.verify();
    }

    @Override
    public void close() {
        try (workload;
                folder) {
            store.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
