package io.millrace.qos.internal;

import static io.millrace.qos.Admission.BUFFER_FULL;
import static io.millrace.qos.Admission.HELD;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import io.millrace.qos.Admission;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the shaper layer relies on. A flow's tokens arrive at the time that is the low half of its name. */
class SchedulerTest implements Pacer {
    private static final int CELLS = 64;
    private static final QueueLimits LIMITS = QueueLimits.defaultFor(1);

    private final Arena arena = new Arena("test scheduler");
    private final Scheduler scheduler = new Scheduler(arena, CELLS * Cells.BYTES, 2, new SplittableRandom(1));
    private final Outlet[] outlets = {new Outlet(this), new Outlet(this), new Outlet(this)};
    private final long packet = arena.reserveZeroed(CELLS * Cells.BYTES);

    @AfterEach
    void close() {
        arena.close();
    }

    @Override
    public boolean tryTake(long high, long low, int ipBytes, long now) {
        return low <= now;
    }

    @Override
    public long reserveFlow(long high, long low, int ipBytes, long now) {
        return low;
    }

    @Override
    public long reservePort(int ipBytes, long now) {
        return now;
    }

    @Test
    void flowsLeaveAsTheirTokensArriveInWhateverOrderTheyCameAndLeaveNoQueueBehind() {
        List<Integer> inOrder = IntStream.rangeClosed(1, CELLS / 2).boxed().toList();
        for (int seed = 0; seed < 5; seed++) {
            List<Integer> flows = new ArrayList<>(inOrder);
            Collections.shuffle(flows, new Random(seed));
            flows.forEach(
                    flow -> assertThat(hold(0, arrival(0, flow, 0, 100), 8)).isEqualTo(HELD));
            for (int next : inOrder) {
                assertThat(flows).allMatch(flow -> backlog(0, arrival(0, flow, 0, 0)) == (flow < next ? 0 : 100));
                assertThat(scheduler.nextDeadline()).isEqualTo(next);
                assertThat(scheduler.release(packet, next)).isTrue();
                assertThat(scheduler.releasedFlow()).isEqualTo(next);
            }
        }
    }

    @Test
    void eachOutletNameAndPartHasAQueueOfItsOwnThoughItsCellHeldAPacketBefore() {
        Memory.fill(packet, CELLS * Cells.BYTES, 0x55);
        assertThat(hold(0, arrival(0, 1, 0, 100), 50 * Cells.BYTES)).isEqualTo(HELD);
        drain();

        IntStream.range(0, 24).forEach(i -> hold(i % 2, arrival(i / 2 % 3, 1, i / 6, 100 + i), 8));
        assertThat(IntStream.range(0, 24)).allMatch(i -> backlog(i % 2, arrival(i / 2 % 3, 1, i / 6, 0)) == 100 + i);
        assertThat(drain()).isEqualTo(24);
    }

    @Test
    void aPacketThatLeavesTakesItsBytesOffTheBacklog() {
        hold(0, arrival(0, 1, 0, 100), 8);
        hold(0, arrival(0, 1, 0, 30), 8);
        scheduler.release(packet, 1);
        assertThat(backlog(0, arrival(0, 1, 0, 0))).isEqualTo(30);
    }

    @Test
    void aPacketTakesExactlyTheCellsThatItWasCountedFor() {
        Cells cells = new Cells(arena, CELLS * Cells.BYTES);
        for (int length = 0; length < 400; length++) {
            cells.clear();
            HeldPacket.store(cells, packet, length, length, false);
            assertThat(CELLS - cells.available()).isEqualTo(HeldPacket.cellsFor(length));
        }
    }

    @Test
    void theLastCellTakesAPacketOfAQueuedFlowButNoNewFlow() {
        IntStream.range(0, CELLS - 2).forEach(i -> hold(0, arrival(0, 1, 0, 1), 8));
        assertThat(hold(0, arrival(0, 2, 0, 1), 8)).isEqualTo(BUFFER_FULL);
        assertThat(hold(0, arrival(0, 1, 0, 1), 8)).isEqualTo(HELD);
        assertThat(hold(0, arrival(0, 1, 0, 1), 8)).isEqualTo(BUFFER_FULL);
    }

    @Test
    void anOutletThatEmptiesMakesRoomForAnother() {
        hold(0, arrival(0, 1, 0, 1), 8);
        hold(1, arrival(0, 2, 0, 1), 8);
        assertThat(hold(2, arrival(0, 3, 0, 1), 8)).isEqualTo(BUFFER_FULL);
        scheduler.release(packet, 1);
        assertThat(hold(2, arrival(0, 3, 0, 1), 8)).isEqualTo(HELD);
        assertThat(hold(0, arrival(0, 1, 0, 1), 8)).isEqualTo(BUFFER_FULL);
        assertThat(drain()).isEqualTo(2);
    }

    @Test
    void onlyAHigherPriorityPassesAFlowThatWaitsForThePort() {
        Arrival waiting = arrival(1, 0, 0, 1);
        waiting.priority = 3;
        hold(0, waiting, 8);
        assertThat(IntStream.range(0, Outlet.PRIORITIES).filter(priority -> {
                    Arrival other = arrival(2, 0, 0, 1);
                    other.priority = priority;
                    return scheduler.tryPass(outlets[0], other, 0);
                }))
                .containsExactly(0, 1, 2);
    }

    @Test
    void onceClearedItHoldsNothingAndHasAllItsRoom() {
        for (int round = 0; round < 3; round++) {
            for (int flow = 0; flow < CELLS / 2; flow++) {
                assertThat(hold((round + flow % 2) % 3, arrival(0, flow, 0, 100), 8))
                        .isEqualTo(HELD);
            }
            scheduler.clear();
            assertThat(scheduler.size()).isZero();
            assertThat(scheduler.nextDeadline()).isEqualTo(Long.MAX_VALUE);
        }
        hold(0, arrival(0, 0, 0, 100), 8);
        assertThat(IntStream.range(1, CELLS / 2)).allMatch(flow -> backlog(0, arrival(0, flow, 0, 0)) == 0);
        assertThat(drain()).isOne();
    }

    private Admission hold(int outlet, Arrival arrival, int length) {
        return scheduler.hold(outlets[outlet], arrival, LIMITS, packet, length, 0);
    }

    private long backlog(int outlet, Arrival arrival) {
        return scheduler.backlog(outlets[outlet], arrival);
    }

    private int drain() {
        int released = 0;
        while (scheduler.release(packet, 1000)) {
            released++;
        }
        return released;
    }

    private static Arrival arrival(long high, long low, int part, int ipBytes) {
        Arrival arrival = new Arrival();
        arrival.high = high;
        arrival.low = low;
        arrival.part = part;
        arrival.ipBytes = ipBytes;
        return arrival;
    }
}
