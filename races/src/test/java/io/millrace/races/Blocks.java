package io.millrace.races;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.agrona.UnsafeApi;

/** The native memory of one run. A freed block is kept until the run's end, so that a late use fails and does not crash. */
final class Blocks {
    private final TreeMap<Long, Long> ends = new TreeMap<>();
    private final Set<Long> freed = new HashSet<>();

    long allocate(long bytes) {
        long address = UnsafeApi.allocateMemory(bytes);
        ends.put(address, address + bytes);
        return address;
    }

    void free(long address) {
        assertThat(freed.add(address)).as("a block is freed once").isTrue();
    }

    boolean contain(long address) {
        Map.Entry<Long, Long> block = ends.floorEntry(address);
        return block != null && address < block.getValue();
    }

    void requireUnfreed(long address) {
        if (!freed.isEmpty() && freed.contains(ends.floorKey(address))) {
            throw new AssertionError("freed memory is used");
        }
    }

    int unfreed() {
        return ends.size() - freed.size();
    }

    void clear() {
        freed.forEach(UnsafeApi::freeMemory);
        freed.clear();
        ends.clear();
    }
}
