package io.millrace.races;

import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.util.stream.LongStream;

/** Finds keys of {@link Rows} that share a set. */
final class Collisions {
    private Collisions() {}

    static long[] inOneSet(FlowTable flowTable, int count) {
        Table table = Privates.field(flowTable, "table", Table.class);
        var key = new Scratch(Rows.KEY_BYTES);
        return LongStream.iterate(1, number -> number + 1)
                .filter(number -> {
                    Memory.putLong(key.address, number);
                    return (table.hash(key.address, 2) >>> 32) * (table.slots / 8) >>> 32 == 0;
                })
                .limit(count)
                .toArray();
    }
}
