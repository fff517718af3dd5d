package io.millrace.fuzz.headers;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.fuzz.Leftovers;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Any combination of headers, sound or mutated, through engines with any layers. */
class HostilePropertiesTest {
    private static final int PACKETS = 5000;
    private static final int RECENT = 64;

    private final Side fast = new Side(0x45);
    private final Side slow = new Side(0xff);

    @Property(tries = 30)
    void bothPathsGiveEveryFrameTheSameFateAndStayInsideIt(@ForAll Dice dice) throws ReflectiveOperationException {
        Link link = dice.oneIn(8) ? Link.IP : Link.ETHERNET;
        int headroom = dice.pick(Side.MAX_HEADROOM, Side.MAX_HEADROOM, 52, 0);
        List<Throwable> errors = new ArrayList<>();
        Engine.Builder builder = Engine.builder()
                .uplink("wan")
                .seed(dice.nextInt())
                .maxWorkers(1)
                .maxConnections(PACKETS)
                .exceptionQueueBytes(1 << 14)
                .keyProfile(dice.pick(KeyProfile.values()))
                .onError(errors::add)
                .port(AnyLayer.policy(dice, link));
        try (Engine one = builder.build();
                Engine other = builder.fastPath(false).build()) {
            fast.use(one, headroom);
            slow.use(other, headroom);
            long now = drive(dice, link);

            assertThat(errors).isEmpty();
            Leftovers.assertNoneAfterExpiry(one, fast.worker, now);
        }
    }

    private long drive(Dice dice, Link link) {
        var writer = new StackWriter(dice);
        List<Arrival> recent = new ArrayList<>();
        long now = 0;
        for (int count = 0; count < PACKETS && dice.hasSteps(); count++) {
            if (dice.oneIn(500)) {
                now = finishBurst(now, dice.pick(0L, 6L, 121L) * 1_000_000_000);
                PortPolicy policy = AnyLayer.policy(dice, link);
                List.of(fast, slow).forEach(side -> side.engine.port("lan").replace(policy));
                continue;
            }
            Arrival arrival = recent.isEmpty() || dice.oneIn(2)
                    ? fresh(dice, writer, link)
                    : recent.get(recent.size() - 1 - dice.nextInt(Math.min(recent.size(), RECENT)));
            if (dice.oneIn(3)) {
                arrival = arrival.mutated(dice);
            }
            recent.add(arrival);
            boolean last = dice.oneIn(32);
            Dice.tell(arrival::toString);
            Totals.countPackets(1);
            fast.add(arrival);
            slow.add(arrival);
            if (last || fast.burst.isFull()) {
                now = finishBurst(now, 1_000_000);
            }
        }
        return finishBurst(now, 0);
    }

    private static Arrival fresh(Dice dice, StackWriter writer, Link link) {
        boolean outbound = !dice.oneIn(2);
        byte[] frame = writer.write(Stack.any(dice, !outbound || link == Link.ETHERNET));
        return new Arrival(outbound ? "lan" : "wan", frame, frame.length, List.copyOf(writer.groups()));
    }

    /** Returns the time of the next. */
    private long finishBurst(long now, long pause) {
        fast.process(now);
        slow.process(now);
        assertSameFates();
        while (fast.poll(now + pause) + slow.poll(now + pause) > 0) {
            assertSameFates();
        }
        return now + pause;
    }

    private void assertSameFates() {
        for (int i = 0; i < Math.max(fast.burst.size(), slow.burst.size()); i++) {
            if (!fast.outcome(i).equals(slow.outcome(i)) || !Arrays.equals(fast.sent(i), slow.sent(i))) {
                throw new AssertionError("packet %d of the burst: %s %s on the fast path, and %s %s on the slow"
                        .formatted(i, fast.outcome(i), hex(fast.sent(i)), slow.outcome(i), hex(slow.sent(i))));
            }
        }
    }

    private static String hex(byte[] bytes) {
        return HexFormat.of().formatHex(bytes);
    }

    @SuppressWarnings("ArrayRecordComponent")
    private record Arrival(String port, byte[] frame, int wireLength, List<Written> groups) {
        Arrival mutated(Dice dice) {
            byte[] mutant = Mutations.of(frame, groups, dice);
            return new Arrival(port, mutant, dice.oneIn(2) ? wireLength : mutant.length, groups);
        }

        @Override
        public String toString() {
            return "from " + port + ", " + wireLength + " bytes: " + hex(frame);
        }
    }

    /** An engine whose packets lie between guard bytes. A read of one would show as a difference from the other side. */
    private static final class Side {
        static final int MAX_HEADROOM = 192;
        private static final int SLOT_BYTES = 2048;
        private static final int GUARD_BYTES = 64;

        final Burst burst = new Burst(Burst.MAX_CAPACITY);
        Engine engine;
        Worker worker;
        private final ByteBuffer memory = ByteBuffer.allocateDirect(Burst.MAX_CAPACITY * SLOT_BYTES);
        private final ByteBuffer guards;
        private final int[] ends = new int[Burst.MAX_CAPACITY];
        private int headroom;

        Side(int guard) {
            byte[] bytes = new byte[GUARD_BYTES + MAX_HEADROOM];
            Arrays.fill(bytes, (byte) guard);
            guards = ByteBuffer.wrap(bytes);
        }

        void use(Engine next, int nextHeadroom) {
            engine = next;
            worker = next.newWorker();
            headroom = nextHeadroom;
            burst.clear().headroom(headroom);
        }

        void add(Arrival arrival) {
            int slot = burst.size() * SLOT_BYTES;
            int start = slot + GUARD_BYTES + headroom;
            int end = start + arrival.frame.length;
            ends[burst.size()] = end;
            memory.put(slot, guards, 0, start - slot).put(start, arrival.frame).put(end, guards, 0, GUARD_BYTES);
            int index = burst.from(engine.port(arrival.port)).add(memory, start, arrival.frame.length);
            burst.setWireLength(index, arrival.wireLength);
        }

        void process(long now) {
            worker.process(burst, now);
            for (int i = 0; i < burst.size(); i++) {
                if (burst.verdict(i) == Verdict.NONE) {
                    throw new AssertionError("packet " + i + " of the burst has no verdict");
                }
                if (!isGuard(i * SLOT_BYTES)
                        || !isGuard(ends[i])
                        || burst.offset(i) < i * SLOT_BYTES + GUARD_BYTES
                        || burst.offset(i) + burst.length(i) > ends[i]) {
                    throw new AssertionError("packet " + i + " of the burst has left its memory");
                }
            }
        }

        int poll(long now) {
            return worker.poll(burst.clear(), now);
        }

        Object outcome(int index) {
            return index >= burst.size()
                    ? "nothing"
                    : switch (burst.verdict(index)) {
                        case FORWARD -> engine.port(burst.egress(index)).name();
                        case DROP -> burst.dropReason(index);
                        default -> burst.verdict(index);
                    };
        }

        byte[] sent(int index) {
            return index < burst.size() && burst.verdict(index) == Verdict.FORWARD ? burst.toArray(index) : new byte[0];
        }

        private boolean isGuard(int at) {
            for (int i = 0; i < GUARD_BYTES; i += Long.BYTES) {
                if (memory.getLong(at + i) != guards.getLong(0)) {
                    return false;
                }
            }
            return true;
        }
    }
}
