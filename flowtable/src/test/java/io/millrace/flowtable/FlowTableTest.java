package io.millrace.flowtable;

import static io.millrace.flowtable.Keys.keys;
import static io.millrace.flowtable.Keys.numberOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FlowTableTest {
    private static final int ALL = Integer.MAX_VALUE;

    private final FlowTable table = FlowTable.builder(Keys.BYTES, 12)
            .maxFlows(4)
            .maxHandles(2)
            .idleTimeout(Duration.ofNanos(100))
            .seed(1)
            .build();
    private final Handle handle = table.newHandle();

    @AfterEach
    void close() {
        handle.close();
        table.close();
    }

    @Test
    void aFullTableRefusesNewKeysAndStillFindsItsOwn() {
        insert(1, 2, 3, 4);
        assertThat(handle.findOrInsert(keys(5), 0, 0)).isNull();
        assertThat(handle.findOrInsert(keys(4), 0, 0).isNew()).isFalse();
        handle.remove(keys(1), 0);
        assertThat(handle.findOrInsert(keys(5), 0, 0).isNew()).isTrue();
        assertThat(Keys.walk(handle)).containsExactlyInAnyOrder(2L, 3L, 4L, 5L);
    }

    @Test
    void flowsFromNeighbouringAddressesAndPortsAllFit() {
        int flows = 1 << 16;
        UnsafeBuffer key = new UnsafeBuffer(new byte[13]);
        for (long seed = 0; seed < 4; seed++) {
            try (var large = FlowTable.builder(13, 0).maxFlows(flows).seed(seed).build();
                    var own = large.newHandle()) {
                int inserted = 0;
                int found = 0;
                for (int n = 0; n < 2 * flows; n++) {
                    key.putInt(0, 0x0a000000 + n % flows / 64, ByteOrder.BIG_ENDIAN);
                    key.putShort(8, (short) (1024 + n % 64), ByteOrder.BIG_ENDIAN);
                    found += (int) own.lookUp(key, 0, 0, 1);
                    inserted += own.findOrInsert(key, 0, 0).isNew() ? 1 : 0;
                }
                assertThat(List.of(inserted, found, large.size())).containsOnly(flows);
            }
        }
    }

    @Test
    void theHitsOfABurstOutlastInsertsOfItsMisses() {
        insert(1, 3);
        assertThat(handle.lookUp(keys(1, 2, 3, 1), 0, Keys.BYTES, 4)).isEqualTo(0b1101);
        insert(2);
        assertThat(numberOf(handle.found(0))).isEqualTo(1);
        assertThat(numberOf(handle.found(2))).isEqualTo(3);
        for (int missing : new int[] {1, 4, -1, 64}) {
            assertThatIllegalArgumentException().isThrownBy(() -> handle.found(missing));
        }
    }

    @Test
    void aViewKeepsItsEntryWhileOthersRemoveAndReplaceIt() {
        Entry held = handle.findOrInsert(keys(1), 0, 0).putLong(0, 42);
        try (Handle other = table.newHandle()) {
            for (int round = 0; round < 1000; round++) {
                other.remove(keys(1), 0);
                assertThat(other.findOrInsert(keys(1), 0, 0).getAndAddLong(0, 7))
                        .isZero();
            }
        }
        assertThat(held.getLong(0)).isEqualTo(42);
    }

    @Test
    void theLimitStillFitsWhenHandlesGoIdleAfterRemovingWhatOthersHeld() {
        int flows = 15 * Handle.MAX_BURST;
        UnsafeBuffer all = keys(LongStream.range(0, flows).toArray());
        try (var shared =
                FlowTable.builder(Keys.BYTES, 0).maxFlows(flows).seed(1).build()) {
            List<Handle> handles = Stream.generate(shared::newHandle).limit(16).toList();
            for (int turn = 0; turn < 16; turn++) {
                Handle remover = handles.get(turn);
                for (int key = 0; key < flows; key++) {
                    assertThat(remover.findOrInsert(all, key * Keys.BYTES, 0)).isNotNull();
                }
                for (int reader = 0; reader < 15; reader++) {
                    handles.get((turn + 1 + reader) % 16)
                            .lookUp(all, reader * Handle.MAX_BURST * Keys.BYTES, Keys.BYTES, Handle.MAX_BURST);
                }
                for (int key = 0; key < flows; key++) {
                    assertThat(remover.remove(all, key * Keys.BYTES)).isNotNull();
                }
            }
            handles.forEach(Handle::close);
        }
    }

    @Test
    void onlyATouchPutsOffExpiry() {
        insert(1, 2);
        handle.find(keys(1), 0);
        handle.find(keys(2), 0).touch(50).touch(20);
        assertThat(expire(100)).isEmpty();
        assertThat(expire(101)).containsExactly(1L);
        assertThat(expire(150)).isEmpty();
        assertThat(expire(151)).containsExactly(2L);
    }

    @Test
    void idleTimeIsRightWhereTheClockWraps() {
        handle.findOrInsert(keys(1), 0, Long.MAX_VALUE - 10).touch(Long.MIN_VALUE);
        assertThat(expire(Long.MIN_VALUE + 100)).isEmpty();
        assertThat(expire(Long.MIN_VALUE + 101)).containsExactly(1L);
    }

    @Test
    void aSweepKeepsToItsBudgetAndResumes() {
        insert(1, 2, 3, 4);
        int[] counts = new int[2000];
        for (int call = 0; call < counts.length; call++) {
            counts[call] = handle.expire(1000, 1, entry -> {});
        }
        assertThat(counts).containsOnly(0, 1);
        assertThat(table.size()).isZero();
    }

    @Test
    void aListenerThatThrowsLosesNoOtherEntry() {
        insert(1, 2, 3);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> handle.expire(1000, ALL, entry -> {
                    throw new IllegalArgumentException();
                }));
        assertThat(expire(1000)).hasSize(2);
        assertThat(table.size()).isZero();
    }

    @Test
    void aListenerMayCloseEverything() {
        insert(1, 2);
        assertThatIllegalStateException().isThrownBy(() -> handle.expire(1000, ALL, entry -> close()));
    }

    @Test
    void numbersAndBytesShareTheValue() {
        Entry entry = handle.findOrInsert(keys(1), 0, 0).putInt(8, -1).putBytes(0, keys(9), 0, 8);
        assertThat(entry.compareAndSetLong(0, 8, 10)).isFalse();
        assertThat(entry.compareAndSetLong(0, 9, 10)).isTrue();
        ExpandableArrayBuffer copy = new ExpandableArrayBuffer(1);
        entry.getBytes(0, copy, 0, 12);
        assertThat(copy.getLong(0)).isEqualTo(10);
        assertThat(copy.getInt(8)).isEqualTo(entry.getInt(8)).isEqualTo(-1);
    }

    @Test
    void nothingReachesOutsideAValueOrABuffer() {
        UnsafeBuffer buffer = keys(0);
        Entry entry = handle.findOrInsert(keys(-1), 0, 0).putLong(0, -1);
        List<ThrowingCallable> calls = List.of(
                () -> entry.getLong(8),
                () -> entry.getLong(-8),
                () -> entry.putInt(2, 0),
                () -> entry.putInt(12, 0),
                () -> entry.getAndAddLong(4, 1),
                () -> entry.compareAndSetLong(ALL - 7, 0, 0),
                () -> entry.getBytes(1, buffer, 0, 12),
                () -> entry.getBytes(0, buffer, 5, 12),
                () -> entry.putBytes(0, buffer, 5, 12),
                () -> entry.putBytes(4, buffer, 0, -1),
                () -> entry.copyKeyTo(buffer, 1),
                () -> handle.find(buffer, 1),
                () -> handle.remove(buffer, -1),
                () -> handle.findOrInsert(buffer, 0, buffer, 5, 0),
                () -> handle.lookUp(buffer, 0, ALL, 3),
                () -> handle.lookUp(buffer, 0, 0, -1),
                () -> handle.lookUp(buffer, 0, 0, Handle.MAX_BURST + 1));
        calls.forEach(call -> assertThatIndexOutOfBoundsException().isThrownBy(call));
        assertThat(buffer).isEqualTo(keys(0));
        assertThat(table.size()).isOne();
    }

    @Test
    void aViewLapsesAtAMissAReleaseOrAClose() {
        for (Runnable end : List.<Runnable>of(() -> handle.find(keys(2), 0), handle::release, this::close)) {
            Entry entry = handle.findOrInsert(keys(1), 0, 0);
            end.run();
            assertThatIllegalStateException().isThrownBy(() -> entry.putLong(0, 1));
            assertThatIllegalStateException().isThrownBy(() -> entry.touch(1));
        }
    }

    @Test
    void aClosedTableRefusesUseButKeepsOpenViewsReadable() {
        Entry entry = handle.findOrInsert(keys(1), 0, 0).putLong(0, 42);
        handle.lookUp(keys(1), 0, 0, 1);
        handle.found(0);
        table.close();
        assertThat(entry.getLong(0)).isEqualTo(42);
        assertThatIllegalStateException().isThrownBy(table::newHandle);
        assertHandleRefuses("the flow table is closed");
    }

    @Test
    void aClosedHandleMakesRoomForAnotherAndCannotDisturbIt() {
        try (Handle second = table.newHandle()) {
            assertThatIllegalStateException().isThrownBy(table::newHandle).withMessageContaining("raise maxHandles");
            handle.close();
            try (Handle third = table.newHandle()) {
                handle.close();
                assertHandleRefuses("this handle is closed");
                assertThatIllegalStateException().isThrownBy(table::newHandle);
                third.findOrInsert(keys(1), 0, 0);
                assertThat(second.find(keys(1), 0)).isNotNull();
            }
        }
    }

    @Test
    void aSettingOutOfRangeIsNamed() {
        FlowTable.Builder builder = FlowTable.builder(1, 0);
        refused(() -> FlowTable.builder(0, 0), "keyBytes must be 1 to 256, not 0");
        refused(() -> FlowTable.builder(1, 4097), "valueBytes must be 0 to 4096, not 4097");
        refused(() -> builder.maxFlows(0), "maxFlows");
        refused(() -> builder.maxHandles(257), "maxHandles");
        refused(() -> builder.idleTimeout(Duration.ZERO), "idleTimeout");
        refused(() -> builder.idleTimeout(Duration.ofSeconds(Long.MAX_VALUE)), "idleTimeout");
    }

    @Test
    void aFlowsWholeLifeAllocatesNothing() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        UnsafeBuffer key = keys(0);
        Consumer<Entry> listener = entry -> {};
        long before = 0;
        for (int round = -100; round < 20_000; round++) {
            before = round == 0 ? threads.getCurrentThreadAllocatedBytes() : before;
            key.putLong(0, round);
            handle.findOrInsert(key, 0, 0);
            handle.lookUp(key, 0, 0, 8);
            handle.found(7).getAndAddLong(0, 1);
            handle.expire(1000, ALL, listener);
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(8 * 20_000);
    }

    @Test
    void longKeysThatDifferInAnyOneByteAreToldApartInABurst() {
        int keyBytes = 128;
        UnsafeBuffer keys = new UnsafeBuffer(new byte[keyBytes * Handle.MAX_BURST]);
        try (var large = FlowTable.builder(keyBytes, 8).maxFlows(64).seed(1).build();
                var own = large.newHandle()) {
            for (int i = 0; i < Handle.MAX_BURST; i++) {
                keys.putByte(i * keyBytes + 2 * i + 1, (byte) 1);
            }
            for (int i = 1; i < Handle.MAX_BURST; i += 2) {
                UnsafeBuffer value = new UnsafeBuffer(new byte[16]);
                value.putLong(8, i);
                own.findOrInsert(keys, i * keyBytes, value, 8, 0);
            }
            for (int round = 0; round < 3; round++) { // the later ones go through the L1
                assertThat(own.lookUp(keys, 0, keyBytes, Handle.MAX_BURST)).isEqualTo(0xaaaaaaaaaaaaaaaaL);
                for (int i = 1; i < Handle.MAX_BURST; i += 2) {
                    assertThat(own.found(i).getLong(0)).isEqualTo(i);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 13, 16, 17, 24, 256})
    void aKeyOfAnyLengthCountsToItsLastByteAndNoFurtherOnTheHeapOrOff(int keyBytes) {
        int offset = 3;
        for (ByteBuffer memory : List.of(ByteBuffer.allocate(2048), ByteBuffer.allocateDirect(2048))) {
            UnsafeBuffer keys = new UnsafeBuffer(memory, 0, offset + 4 * keyBytes);
            try (var sized = FlowTable.builder(keyBytes, 8).maxFlows(4).seed(1).build();
                    var own = sized.newHandle()) {
                for (int i = 0; i < 4; i++) {
                    keys.putByte(offset + (i + 1) * keyBytes - 1, (byte) (i + 1));
                }
                own.findOrInsert(keys, offset + keyBytes, 77).putLong(0, -1);
                own.findOrInsert(keys, offset + 3 * keyBytes, 77);

                assertThat(own.lookUp(keys, offset, keyBytes, 4)).isEqualTo(0b1010);
                assertThat(own.lookUp(keys, offset + keyBytes, 2 * keyBytes, 2)).isEqualTo(0b11);
                UnsafeBuffer copy = new UnsafeBuffer(new byte[keyBytes]);
                own.found(0).copyKeyTo(copy, 0);
                assertThat(copy).isEqualTo(new UnsafeBuffer(keys, offset + keyBytes, keyBytes));
                assertThat(own.found(0).lastSeenNanos()).isEqualTo(77);
                assertThat(own.lookUp(keys, offset, keyBytes, 0)).isZero();
                assertThatIndexOutOfBoundsException().isThrownBy(() -> own.lookUp(keys, offset + 1, keyBytes, 4));
            }
        }
    }

    @Test
    void anAdditionReturnsWhatWasThereAndBytesLieAtTheirOffset() {
        Entry entry = handle.findOrInsert(keys(1), 0, 0).putLong(0, 5).putBytes(8, keys(-1), 0, 4);
        assertThat(entry.getAndAddLong(0, 2)).isEqualTo(5);
        assertThat(entry.getLong(0)).isEqualTo(7);
        assertThat(entry.getInt(8)).isEqualTo(-1);
    }

    @Test
    void aRemovedRecordIsUsedAgainOnceBothItsReaderAndItsRemoverRelease() {
        insert(1);
        int slot = slotOfOnlyEntry();
        try (Handle reader = table.newHandle()) {
            reader.find(keys(1), 0);
            handle.remove(keys(1), 0);
            reader.release();
            handle.release();
            insert(1);
            assertThat(slotOfOnlyEntry()).isEqualTo(slot);
        }
    }

    @Test
    void aClosedTableKeepsItsMemoryUntilItsLastHandleCloses() {
        assertThat(table.reservedBytes()).isPositive();
        table.close();
        assertThat(table.arena.reserve(1)).isNotZero(); // which an arena refuses once it is freed
        handle.close();
        assertThatIllegalStateException().isThrownBy(() -> table.arena.reserve(1));
    }

    @Test
    void aHandleThatIsInACallCannotBeReleasedOrClosed() {
        insert(1);
        for (Runnable intrusion : List.<Runnable>of(handle::release, handle::close)) {
            var key = new UnsafeBuffer(keys(1)) {
                @Override
                public long getLong(int index) {
                    intrusion.run();
                    return super.getLong(index);
                }
            };
            assertThatIllegalStateException()
                    .isThrownBy(() -> handle.find(key, 0))
                    .withMessageContaining("in use");
        }
        assertThat(handle.find(keys(1), 0)).isNotNull();
    }

    private int slotOfOnlyEntry() {
        Cursor cursor = new Cursor();
        assertThat(handle.next(cursor)).isNotNull();
        return cursor.slot - 1;
    }

    private void assertHandleRefuses(String message) {
        List<ThrowingCallable> calls = List.of(
                () -> handle.find(keys(1), 0),
                () -> handle.findOrInsert(keys(1), 0, 0),
                () -> handle.remove(keys(1), 0),
                () -> handle.lookUp(keys(1), 0, 0, 1),
                () -> handle.found(0),
                () -> handle.next(new Cursor()),
                () -> expire(0));
        calls.forEach(call -> assertThatIllegalStateException().isThrownBy(call).withMessage(message));
    }

    private static void refused(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }

    private void insert(long... numbers) {
        for (long number : numbers) {
            handle.findOrInsert(keys(number), 0, 0);
        }
    }

    private List<Long> expire(long nowNanos) {
        List<Long> expired = new ArrayList<>();
        assertThat(handle.expire(nowNanos, ALL, entry -> expired.add(numberOf(entry))))
                .isEqualTo(expired.size());
        return expired;
    }
}
