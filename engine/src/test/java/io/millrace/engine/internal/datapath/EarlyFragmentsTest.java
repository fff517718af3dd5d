package io.millrace.engine.internal.datapath;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Packet;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;

class EarlyFragmentsTest {
    /** Three quarters of 512 KiB, at 1,024 bytes each with the queue's own. */
    private static final int SHARE = 384;

    private final WorkerCounters counters = new WorkerCounters();
    private final EarlyFragments held = new EarlyFragments(counters);
    private final Scratch memory = new Scratch(1024);

    @Test
    void aSenderGetsItsShareBackAsItsFragmentsAreTakenOrCleared() {
        assertThat(fill("10.0.0.5", 7)).isEqualTo(SHARE);

        held.take();
        assertThat(held.heldSince()).isEqualTo(7);
        assertThat(fill("10.0.0.5", 8)).isEqualTo(1);

        held.clear();
        assertThat(held.size()).isZero();
        assertThat(fill("10.0.0.5", 9)).isEqualTo(SHARE);
    }

    @Test
    void anotherSenderPushesTheOldestOutAndEachIsCounted() {
        fill("10.0.0.5", 1);

        assertThat(fill("10.0.0.6", 2)).isEqualTo(SHARE);
        assertThat(counters.drops(DropReason.BUFFER_FULL)).isPositive().isEqualTo(2 * SHARE - held.size());
    }

    /** How many more of a sender's fragments are held. */
    private int fill(String sender, long now) {
        byte[] frame = Frame.ip(sender, "198.51.100.7", 253).payload(950).bytes();
        Memory.copy(frame, 0, memory.address, frame.length);
        var packet = new Packet();
        packet.wrap(memory.address, frame.length, 0, true);
        packet.parse();
        int count = 0;
        while (count <= SHARE && held.hold(packet, 0, now)) {
            count++;
        }
        return count;
    }
}
