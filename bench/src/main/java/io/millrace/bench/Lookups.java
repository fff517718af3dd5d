package io.millrace.bench;

import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;

/** As bench/c/lookup.c does: builds a flow's 16-byte key, finds it, and reads one field of its 64-byte record. */
final class Lookups implements Workload {
    static final int KEY_BYTES = 16;
    static final int VALUE_BYTES = 40;

    final Handle handle;

    private final FlowTable table;
    private final UnsafeBuffer keys = new UnsafeBuffer(ByteBuffer.allocateDirect(BURST * KEY_BYTES));
    private final int flows;
    private long state = 1;

    Lookups(int flows) {
        this.flows = flows;
        table = FlowTable.builder(KEY_BYTES, VALUE_BYTES).maxFlows(flows).build();
        handle = table.newHandle();
        for (int flow = 0; flow < flows; flow++) {
            writeKey(0, flow);
            Objects.requireNonNull(handle.findOrInsert(keys, 0, 0)).putInt(0, 1);
        }
    }

    static long addresses(int flow) {
        return (long) Draws.SERVER << 32 | Draws.address(flow);
    }

    static long portsAndProtocol(int flow) {
        return 6L << 32 | Draws.SERVER_PORT << 16 | Draws.port(flow);
    }

    @Override
    public void burst() {
        long random = state;
        for (int i = 0; i < BURST; i++) {
            random = Draws.next(random);
            writeKey(i * KEY_BYTES, Draws.uniform(random, flows));
        }
        state = random;
        Workload.require(Long.bitCount(handle.lookUp(keys, 0, KEY_BYTES, BURST)) == BURST, "a key was not found");
        int sum = 0;
        for (int i = 0; i < BURST; i++) {
            sum += handle.found(i).getInt(0);
        }
        Workload.require(sum == BURST, "a record was wrong");
    }

    private void writeKey(int offset, int flow) {
        keys.putLong(offset, addresses(flow));
        keys.putLong(offset + 8, portsAndProtocol(flow));
    }

    @Override
    public void close() {
        handle.close();
        table.close();
    }
}
