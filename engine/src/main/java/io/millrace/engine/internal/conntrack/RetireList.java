package io.millrace.engine.internal.conntrack;

import io.millrace.flowtable.internal.Hazards;
import io.millrace.flowtable.internal.Table;

/** The connections that one worker has ended. Each is freed, with both its flows, once no hazard names either. */
public final class RetireList {
    /** Ends that share one reading of the hazards. */
    private static final int BATCH = 64;

    private final ConnectionTable connections;
    private final Table flows;
    private final int[] hazards;
    private final int[] ended;
    private int size;
    private int sincePass;

    public RetireList(ConnectionTable connections) {
        this.connections = connections;
        flows = connections.flows;
        hazards = new int[flows.hazards.threads() * Hazards.PER_THREAD];
        ended = new int[capacity(hazards.length)];
    }

    static int capacity(int hazards) {
        return hazards + BATCH;
    }

    /** Both flows are retired, or were never live. */
    public void add(int connection) {
        ended[size++] = connection;
        if (++sincePass == BATCH) {
            freeUnused();
        }
    }

    public void freeUnused() {
        sincePass = 0;
        int count = size;
        if (count == 0) {
            return;
        }
        int hazardCount = flows.hazards.snapshot(hazards);
        size = 0;
        for (int i = 0; i < count; i++) {
            long connection = connections.records.at(ended[i]);
            if (Hazards.contains(hazards, hazardCount, ConnectionRecord.flow(connection, false))
                    || Hazards.contains(hazards, hazardCount, ConnectionRecord.flow(connection, true))) {
                ended[size++] = ended[i];
            } else {
                freeDirection(connection, false);
                freeDirection(connection, true);
                connections.evictable.remove(ended[i]); // a late segment may have closed it after its end

                connections.setInstalledLayer(ended[i], null);
                connections.records.giveBack(ended[i]);
            }
        }
    }

    private void freeDirection(long connection, boolean reply) {
        int slot = ConnectionRecord.flow(connection, reply);
        if (slot != ConnectionRecord.NONE) {
            flows.free(slot, FlowRecord.keyWords(flows.record(slot)));
        }
        int block = ConnectionRecord.outerHeaderBlock(connection, reply);
        if (block != ConnectionRecord.NONE) {
            connections.outerHeaderBlocks.giveBack(block);
        }
    }
}
