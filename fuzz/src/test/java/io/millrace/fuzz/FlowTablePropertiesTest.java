package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.flowtable.Cursor;
import io.millrace.flowtable.Entry;
import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import io.millrace.fuzz.campaign.Dice;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.agrona.concurrent.UnsafeBuffer;

@SuppressWarnings("ByteBufferBackingArray") // each buffer here wraps a whole array
class FlowTablePropertiesTest {
    private static final long TIMEOUT_NANOS = 500;

    @Property(tries = 50)
    void aTableAgreesWithAPlainMap(
            @ForAll Dice dice,
            @ForAll long seed,
            @ForAll @IntRange(min = 1, max = 256) int keyBytes,
            @ForAll @IntRange(max = 130) int valueBytes,
            @ForAll @IntRange(min = 1, max = 200) int maxFlows) {
        try (Twins twins = new Twins(dice, seed, keyBytes, valueBytes, maxFlows)) {
            for (int step = 0; step < 600 && dice.hasSteps(); step++) {
                twins.takeAnyStep();
            }
            twins.walk();
        }
    }

    /** Large enough that sets overflow, and long enough that every slot is reused. */
    @Property(tries = 3)
    void aFullTableAgreesWithAPlainMapThroughLongChurn(@ForAll Dice dice, @ForAll long seed) {
        int maxFlows = 5000;
        try (Twins twins = new Twins(dice, seed, 13, 3, maxFlows)) {
            List<ByteBuffer> present = new ArrayList<>();
            for (int step = 0; step < 8 * maxFlows; step++) {
                if (present.size() == maxFlows) {
                    twins.insert(twins.key(-1));
                    twins.remove(present.set(twins.random.nextInt(maxFlows), twins.key(step)));
                } else {
                    present.add(twins.key(step));
                }
                twins.insert(twins.key(step));
                if (step % 200 == 0) {
                    twins.lookUp(
                            twins.random.ints(Handle.MAX_BURST, 0, step + 1).toArray());
                }
            }
            assertThat(twins.table.size()).isEqualTo(maxFlows);
            present.forEach(twins::find);
            twins.walk();
        }
    }

    private record Flow(ByteBuffer key, ByteBuffer value, long lastSeen) {}

    /** A table and a map, given the same steps. */
    private static final class Twins implements AutoCloseable {
        final Random random;
        final FlowTable table;
        private final Handle handle;
        private final Map<ByteBuffer, Flow> map = new HashMap<>();
        private final int keyBytes;
        private final int valueBytes;
        private final int maxFlows;
        private long now;

        Twins(Random random, long seed, int keyBytes, int valueBytes, int maxFlows) {
            this.keyBytes = keyBytes;
            this.valueBytes = valueBytes;
            this.maxFlows = maxFlows;
            this.random = random;
            now = seed;
            table = FlowTable.builder(keyBytes, valueBytes)
                    .maxFlows(maxFlows)
                    .maxHandles(1)
                    .idleTimeout(Duration.ofNanos(TIMEOUT_NANOS))
                    .seed(seed)
                    .build();
            handle = table.newHandle();
        }

        void takeAnyStep() {
            now += random.nextInt(4);
            ByteBuffer key = key(random.nextInt(2 * maxFlows));
            int choice = random.nextInt(24);
            switch (choice) {
                case 23 -> expire();
                case 22 -> walk();
                case 21 -> handle.release();
                case 19, 20 ->
                    lookUp(random.ints(random.nextInt(Handle.MAX_BURST + 1), 0, 2 * maxFlows)
                            .toArray());
                case 16, 17, 18 -> find(key);
                case 12, 13, 14, 15 -> remove(key);
                default -> insert(key);
            }
            Dice.tell(() -> "choice " + choice + ", key " + HexFormat.of().formatHex(key.array()));
            assertThat(table.size()).isEqualTo(map.size());
        }

        /** Keys differ in few bytes, which may lie anywhere. */
        ByteBuffer key(int number) {
            byte[] key = new byte[keyBytes];
            for (int part = 0; part < Integer.BYTES; part++) {
                key[Math.floorMod(-1 - part - number % 4 * 3, keyBytes)] ^= (byte) (number >>> 8 * part);
            }
            return ByteBuffer.wrap(key);
        }

        void insert(ByteBuffer key) {
            byte[] value = new byte[valueBytes];
            Entry entry;
            if (random.nextBoolean()) {
                random.nextBytes(value);
                entry = handle.findOrInsert(amidNoise(key.array()), 1, amidNoise(value), 1, now);
            } else {
                entry = handle.findOrInsert(amidNoise(key.array()), 1, now);
            }
            Flow old = map.get(key);
            if (old != null || map.size() < maxFlows) {
                map.put(key, new Flow(key, old == null ? ByteBuffer.wrap(value) : old.value, now));
                assertThat(entry.isNew()).isEqualTo(old == null);
            }
            assertThat(read(entry)).isEqualTo(map.get(key));
        }

        void find(ByteBuffer key) {
            assertThat(read(handle.find(amidNoise(key.array()), 1))).isEqualTo(map.get(key));
        }

        void remove(ByteBuffer key) {
            assertThat(read(handle.remove(amidNoise(key.array()), 1))).isEqualTo(map.remove(key));
        }

        void lookUp(int[] numbers) {
            int stride = keyBytes + random.nextInt(3);
            UnsafeBuffer keys = amidNoise(new byte[stride * numbers.length]);
            long expected = 0;
            for (int i = 0; i < numbers.length; i++) {
                keys.putBytes(1 + i * stride, key(numbers[i]).array());
                expected |= map.containsKey(key(numbers[i])) ? 1L << i : 0;
            }
            assertThat(handle.lookUp(keys, 1, stride, numbers.length)).isEqualTo(expected);
            for (long rest = expected; rest != 0; rest &= rest - 1) {
                int i = Long.numberOfTrailingZeros(rest);
                assertThat(read(handle.found(i))).isEqualTo(map.get(key(numbers[i])));
            }
        }

        void walk() {
            Map<ByteBuffer, Flow> unseen = new HashMap<>(map);
            Cursor cursor = new Cursor();
            for (Flow flow = read(handle.next(cursor)); flow != null; flow = read(handle.next(cursor))) {
                assertThat(unseen.remove(flow.key)).isEqualTo(flow);
            }
            assertThat(unseen).isEmpty();
        }

        private void expire() {
            boolean wholeTable = random.nextBoolean();
            handle.expire(now, wholeTable ? Integer.MAX_VALUE : random.nextInt(300), entry -> {
                Flow flow = read(entry);
                assertThat(map.remove(flow.key)).isEqualTo(flow);
                assertThat(now - flow.lastSeen).isGreaterThan(TIMEOUT_NANOS);
            });
            assertThat(map.values()).noneMatch(flow -> wholeTable && now - flow.lastSeen > TIMEOUT_NANOS);
        }

        private Flow read(Entry entry) {
            if (entry == null) {
                return null;
            }
            Flow flow = new Flow(ByteBuffer.allocate(keyBytes), ByteBuffer.allocate(valueBytes), entry.lastSeenNanos());
            entry.copyKeyTo(new UnsafeBuffer(flow.key), 0);
            entry.getBytes(0, new UnsafeBuffer(flow.value), 0, valueBytes);
            return flow;
        }

        /** The bytes at offset 1, between others that must make no difference. */
        private UnsafeBuffer amidNoise(byte[] bytes) {
            UnsafeBuffer buffer = new UnsafeBuffer(new byte[1 + bytes.length + Long.BYTES]);
            buffer.putByte(0, (byte) random.nextInt());
            buffer.putBytes(1, bytes);
            buffer.putLong(1 + bytes.length, random.nextLong());
            return buffer;
        }

        @Override
        public void close() {
            handle.close();
            table.close();
        }
    }
}
