package io.millrace.bench;

import java.util.concurrent.ConcurrentHashMap;

/** {@link Lookups} on a {@link ConcurrentHashMap}, with a well-mixed hash and one reused key to probe with. */
final class HashMapLookups implements Workload {
    private static final class Key {
        long addresses;
        long rest;

        Key of(int flow) {
            addresses = Lookups.addresses(flow);
            rest = Lookups.portsAndProtocol(flow);
            return this;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Key key && key.addresses == addresses && key.rest == rest;
        }

        @Override
        public int hashCode() {
            return (int) ((addresses * 0x9e3779b97f4a7c15L + rest) * 0xbf58476d1ce4e5b9L >>> 32);
        }
    }

    private final ConcurrentHashMap<Key, long[]> map;
    private final Key probe = new Key();
    private final int flows;
    private long state = 1;

    HashMapLookups(int flows) {
        this.flows = flows;
        map = new ConcurrentHashMap<>(flows);
        for (int flow = 0; flow < flows; flow++) {
            long[] value = new long[Lookups.VALUE_BYTES / Long.BYTES];
            value[0] = 1;
            map.put(new Key().of(flow), value);
        }
    }

    @Override
    public void burst() {
        long sum = 0;
        for (int i = 0; i < BURST; i++) {
            state = Draws.next(state);
            long[] value = map.get(probe.of(Draws.uniform(state, flows)));
            sum += value == null ? 0 : value[0];
        }
        Workload.require(sum == BURST, "a key was not found");
    }
}
