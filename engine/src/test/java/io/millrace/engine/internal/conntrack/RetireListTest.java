package io.millrace.engine.internal.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.flowtable.internal.Access;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RetireListTest {
    private final Arena arena = new Arena("test connections");
    private final ConnectionTable connections = new ConnectionTable(arena, 4, 2, 0, new SplittableRandom(1));
    private final Access own = new Access(connections.flows, 0);
    private final Access other = new Access(connections.flows, 1);
    private final RetireList retired = new RetireList(connections);
    private final long key = arena.reserveZeroed(Keys.MAX_WORDS * Long.BYTES);

    @AfterEach
    void close() {
        connections.free();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHazardOnEitherFlowKeepsTheConnectionAndBothFlowsFromReuse(boolean reply) {
        int held = make();
        int[] slots = {flow(held, false), flow(held, true)};
        other.protect(flow(held, reply), Access.FIRST_HAZARD);
        retired.add(held);
        for (int i = 0; i < 200; i++) {
            int next = make();
            assertThat(next).isNotEqualTo(held);
            assertThat(slots).doesNotContain(flow(next, false), flow(next, true));
            retired.add(next);
            retired.freeUnused();
        }

        other.release();
        retired.freeUnused();
        int next = make();
        assertThat(new int[] {next, flow(next, false), flow(next, true)}).containsExactly(held, slots[0], slots[1]);
    }

    @Test
    void aRecordComesBackWithNothingOfItsLastConnection() {
        int index = make();
        int[] blocks = {connections.outerHeaderBlocks.take(), connections.outerHeaderBlocks.take()};
        ConnectionRecord.attachOuterHeaderBlock(connections.records.at(index), false, blocks[0]);
        ConnectionRecord.attachOuterHeaderBlock(connections.records.at(index), true, blocks[1]);
        connections.setInstalledLayer(index, decision -> {});
        connections.evictable.addClosed(index, 1);

        retired.add(index);
        retired.freeUnused();

        assertThat(connections.installedLayer(index)).isNull();
        assertThat(connections.evictable.rank(index)).isEqualTo(TimeTree.NEVER);
        assertThat(IntStream.range(0, 2)
                        .map(i -> connections.outerHeaderBlocks.take())
                        .toArray())
                .containsExactlyInAnyOrder(blocks);
    }

    /** A connection whose flows were never live. */
    private int make() {
        int index = connections.records.take();
        long connection = connections.records.at(index);
        ConnectionRecord.init(connection, 1, 0, claim(1), claim(2));
        return index;
    }

    private int claim(int port) {
        Tuple tuple = new Tuple();
        tuple.clearValues();
        tuple.ipVersion = 4;
        return own.claim(key, Keys.write(new Tuple[] {tuple}, 1, port, key));
    }

    private int flow(int index, boolean reply) {
        return ConnectionRecord.flow(connections.records.at(index), reply);
    }
}
