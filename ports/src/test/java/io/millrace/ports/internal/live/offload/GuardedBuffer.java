package io.millrace.ports.internal.live.offload;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Scratch;
import java.util.Arrays;

/** Native memory between two guards, which show a write outside it. */
final class GuardedBuffer {
    private static final int GUARD_BYTES = 64;
    private static final byte GUARD = 0x5a;

    final long address;
    final int length;

    private final Scratch memory;

    GuardedBuffer(int length) {
        this.length = length;
        byte[] dirt = new byte[length + 2 * GUARD_BYTES];
        Arrays.fill(dirt, GUARD);
        memory = new Scratch(dirt.length);
        memory.buffer().put(0, dirt);
        address = memory.address + GUARD_BYTES;
    }

    GuardedBuffer(byte[] bytes) {
        this(bytes.length);
        memory.buffer().put(GUARD_BYTES, bytes);
    }

    byte[] bytes() {
        return first(length);
    }

    byte[] first(int count) {
        assertThat(count).isLessThanOrEqualTo(length);
        assertThat(read(0, GUARD_BYTES)).containsOnly(GUARD);
        assertThat(read(GUARD_BYTES + length, GUARD_BYTES)).containsOnly(GUARD);
        return read(GUARD_BYTES, count);
    }

    private byte[] read(int offset, int count) {
        byte[] bytes = new byte[count];
        memory.buffer().get(offset, bytes);
        return bytes;
    }
}
