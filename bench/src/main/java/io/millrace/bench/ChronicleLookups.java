package io.millrace.bench;

import java.nio.ByteBuffer;
import net.openhft.chronicle.map.ChronicleMap;

/** {@link Lookups} on a Chronicle Map in memory, with keys and values of constant size and no allocation. */
final class ChronicleLookups implements Workload {
    private final ChronicleMap<byte[], byte[]> map;
    private final byte[] key = new byte[Lookups.KEY_BYTES];
    private final ByteBuffer keyWords = ByteBuffer.wrap(key);
    private final byte[] value = new byte[Lookups.VALUE_BYTES];
    private final int flows;
    private long state = 1;

    ChronicleLookups(int flows) {
        this.flows = flows;
        map = ChronicleMap.of(byte[].class, byte[].class)
                .constantKeySizeBySample(key)
                .constantValueSizeBySample(value)
                .entries(flows)
                .create();
        value[0] = 1;
        for (int flow = 0; flow < flows; flow++) {
            map.put(keyOf(flow), value);
        }
    }

    @Override
    public void burst() {
        int sum = 0;
        for (int i = 0; i < BURST; i++) {
            state = Draws.next(state);
            byte[] found = map.getUsing(keyOf(Draws.uniform(state, flows)), value);
            sum += found == null ? 0 : found[0];
        }
        Workload.require(sum == BURST, "a key was not found");
    }

    private byte[] keyOf(int flow) {
        keyWords.putLong(0, Lookups.addresses(flow)).putLong(8, Lookups.portsAndProtocol(flow));
        return key;
    }

    @Override
    public void close() {
        map.close();
    }
}
