package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.qos.Admission;
import io.millrace.qos.Colour;
import io.millrace.qos.Departure;
import io.millrace.qos.PacketShaper;
import io.millrace.qos.ShapingProfile;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.agrona.concurrent.UnsafeBuffer;

class ShaperPropertiesTest {
    private static final int MTU = 1500;
    private static final int QUEUE_BYTES = 10_000;
    private static final long PORT_RATE = 3_000_001;

    private record Waiting(UnsafeBuffer bytes, long since) {}

    /** A flow as its sender and receiver see it. Its two models are its bucket, and one with room for a late packet. */
    private static final class Flow {
        final Queue<Waiting> waiting = new ArrayDeque<>();
        final MeterModel exact;
        final MeterModel tolerant;
        final MeterModel promptness;
        long lastLeft = Long.MIN_VALUE;

        Flow(long rate, long burst) {
            exact = new MeterModel(rate, burst + 1, 0, 0); // times of leaving are rounded up to a nanosecond
            tolerant = new MeterModel(rate, burst + MTU, 0, 0);
            promptness = new MeterModel(rate, burst, 0, 0);
        }

        int queuedBytes() {
            return waiting.stream()
                    .mapToInt(packet -> packet.bytes().capacity())
                    .sum();
        }
    }

    private final List<Flow> flows = new ArrayList<>();
    private MeterModel port;
    private boolean shared;

    @Property(tries = 200)
    void everyFlowKeepsItsOrderItsBytesAndItsRate(@ForAll Random random, @ForAll boolean withPortRate) {
        shared = withPortRate;
        port = new MeterModel(PORT_RATE, 2 * MTU + MTU, 0, 0);
        try (PacketShaper shaper = build(random)) {
            long now = random.nextLong() >> 1;
            for (int i = 0; i < 400; i++) {
                now += random.nextInt(4) == 0 ? random.nextLong(10_000_000) : 0;
                pollUntil(shaper, now);
                offer(shaper, random, now);
            }
            pollUntil(shaper, Long.MAX_VALUE - 1);

            assertThat(shaper.heldPackets()).isZero();
            assertThat(flows).allMatch(flow -> flow.waiting.isEmpty());
        }
    }

    private PacketShaper build(Random random) {
        int count = random.nextInt(1, 20);
        PacketShaper.Builder builder =
                PacketShaper.builder(count, ShapingProfile.of(1, 1)).bufferBytes(32 << 10);
        PacketShaper shaper = (shared ? builder.portRate(PORT_RATE, 2 * MTU) : builder).build();
        flows.clear();
        for (int flow = 0; flow < count; flow++) {
            long rate = random.nextLong(1, 2_000_000);
            long burst = random.nextLong(MTU, 4 * MTU);
            shaper.setProfile(
                    flow, ShapingProfile.of(rate, burst).queueBytes(QUEUE_BYTES).priority(random.nextInt(8)));
            flows.add(new Flow(rate, burst));
        }
        return shaper;
    }

    private void offer(PacketShaper shaper, Random random, long now) {
        int number = random.nextInt(flows.size());
        Flow flow = flows.get(number);
        byte[] bytes = new byte[random.nextInt(20, MTU + 1)];
        random.nextBytes(bytes);
        boolean fits = flow.queuedBytes() + bytes.length <= QUEUE_BYTES;

        Admission admission = shaper.offer(number, new UnsafeBuffer(bytes), 0, bytes.length, bytes.length, now);

        assertThat(admission == Admission.QUEUE_FULL).isEqualTo(!fits);
        if (admission == Admission.PASS || admission == Admission.HELD) {
            flow.waiting.add(new Waiting(new UnsafeBuffer(bytes), now));
        }
        if (admission == Admission.PASS) {
            leave(flow, bytes, now);
        }
        assertThat(shaper.queuedBytes(number)).isEqualTo(flow.queuedBytes());
    }

    private void pollUntil(PacketShaper shaper, long end) {
        for (long now = shaper.nextDeadline(); now <= end; now = shaper.nextDeadline()) {
            Departure due = shaper.poll(now);
            if (due != null) {
                byte[] bytes = new byte[due.packet().capacity()];
                due.packet().getBytes(0, bytes);
                leave(flows.get(due.flow()), bytes, now);
            }
        }
    }

    private void leave(Flow flow, byte[] bytes, long now) {
        Waiting oldest = flow.waiting.remove();
        assertThat(bytes).isEqualTo(oldest.bytes().byteArray());
        if (shared) {
            assertThat(flow.tolerant.colour(bytes.length, Colour.GREEN, now)).isEqualTo(Colour.GREEN);
            assertThat(port.colour(bytes.length, Colour.GREEN, now)).isEqualTo(Colour.GREEN);
            return;
        }
        if (now > oldest.since() && now > flow.lastLeft) {
            assertThat(flow.promptness.wouldBeGreen(bytes.length, now - 1))
                    .as("it could have left sooner")
                    .isFalse();
        }
        flow.promptness.colour(bytes.length, Colour.GREEN, now);
        flow.lastLeft = now;
        assertThat(flow.exact.colour(bytes.length, Colour.GREEN, now)).isEqualTo(Colour.GREEN);
    }
}
