package io.millrace.policy.internal.qos;

import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.internal.plan.Holder;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Services;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.qos.Admission;
import io.millrace.qos.internal.Arrival;
import io.millrace.qos.internal.Outlet;
import io.millrace.qos.internal.QueueLimits;
import io.millrace.qos.internal.Scheduler;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.util.Objects;
import java.util.SplittableRandom;
import org.agrona.collections.Int2IntCounterMap;
import org.agrona.collections.Int2ObjectHashMap;

/**
 * The packets that all shapers hold for one worker, each with what it needs to go on through its plan. It uses the engine's
 * internals because plans and their continuations have no public form.
 *
 * <pre>
 *  0         4         8                    12         16
 *  | plan id | missing | continuation bytes | Ethernet | continuation | packet ...
 * </pre>
 */
final class ShapedPackets implements Holder {
    record Kind(Services services) implements Holder.Kind<ShapedPackets> {
        @Override
        public ShapedPackets create(int worker) {
            return new ShapedPackets(services, worker);
        }
    }

    private static final int PLAN = 0;
    private static final int MISSING = PLAN + Integer.BYTES;
    private static final int CONTINUATION_BYTES = MISSING + Integer.BYTES;
    private static final int ETHERNET = CONTINUATION_BYTES + Integer.BYTES;
    private static final int CONTINUATION = ETHERNET + Integer.BYTES;

    private static final int HEADROOM = 512;
    /** The buffer is committed only as it is used. At the engine's default it holds 130,000 full-size packets. */
    private static final long BUFFER_BYTES_PER_CONNECTION = 256;

    private static final long MIN_BUFFER_BYTES = 16L << 20;
    private static final long MAX_BUFFER_BYTES = 1L << 30;
    /** Shapers that have packets waiting at one time: one each way for every port. */
    private static final int MAX_OUTLETS = 2 * (Descriptor.MAX_PORT + 1);

    private static final Code MARK = Code.of(Program.assemble("mark_ce"));
    private static final int QUEUE_FULL = dropped(DropReason.SHAPER_QUEUE_FULL);
    private static final int BUFFER_FULL = dropped(DropReason.BUFFER_FULL);

    /** Filled in by the caller of {@link #offer}. */
    final Arrival arrival = new Arrival();

    private final Scheduler scheduler;
    private final Interpreter interpreter = new Interpreter();
    // The plans of held packets, which the engine may have forgotten by the time that they leave.
    private final Int2ObjectHashMap<Plan> plans = new Int2ObjectHashMap<>();
    private final Int2IntCounterMap packetsOfPlan = new Int2IntCounterMap(0);
    // Apart, since a released packet may be held again by a second shaper.
    private final Scratch arriving = new Scratch(Scheduler.MAX_PACKET_BYTES);
    private final Scratch leaving = new Scratch(MAX_CONTINUATION_BYTES + HEADROOM + Scheduler.MAX_PACKET_BYTES);
    private final Packet released = new Packet();

    ShapedPackets(Services services, int worker) {
        long wanted = BUFFER_BYTES_PER_CONNECTION * services.maxConnections;
        scheduler = new Scheduler(
                services.arena,
                Math.max(MIN_BUFFER_BYTES, Math.min(MAX_BUFFER_BYTES, wanted)),
                MAX_OUTLETS,
                new SplittableRandom(services.random().nextLong() + worker));
    }

    /** Returns 0 for a packet that may go on, and else a descriptor's result. */
    int offer(Outlet outlet, QueueLimits limits, Packet packet, Context context, long now) {
        if (scheduler.tryPass(outlet, arrival, now)) {
            return 0;
        }
        int bytes = CONTINUATION + context.continuationBytes() + packet.length;
        if (bytes > Scheduler.MAX_PACKET_BYTES) {
            return BUFFER_FULL;
        }
        pack(packet, context);
        Admission admission = scheduler.hold(outlet, arrival, limits, arriving.address, bytes, now);
        if (admission != Admission.HELD) {
            return admission == Admission.QUEUE_FULL ? QUEUE_FULL : BUFFER_FULL;
        }
        Plan plan = context.plan();
        if (packetsOfPlan.incrementAndGet(plan.id) == 1) {
            plans.put(plan.id, plan);
        }
        return Descriptor.HELD;
    }

    @Override
    public int release(long now, int limit, Resumer resumer) {
        long continuation = leaving.address;
        long entry = continuation + MAX_CONTINUATION_BYTES + HEADROOM;
        int count = 0;
        for (; count < limit && scheduler.release(entry, now); count++) {
            int id = Memory.getInt(entry + PLAN);
            Plan plan = packetsOfPlan.decrementAndGet(id) == 0 ? plans.remove(id) : plans.get(id);
            unpack(entry, continuation);
            if (scheduler.releasedCongested() && !released.parse().isMalformed()) {
                interpreter.run(MARK, 0, released, 0, Host.NONE);
            }
            resumer.resume(released, Objects.requireNonNull(plan), continuation);
        }
        return count;
    }

    @Override
    public long nextDeadline() {
        return scheduler.nextDeadline();
    }

    @Override
    public int size() {
        return scheduler.size();
    }

    @Override
    public void clear() {
        scheduler.clear();
        plans.clear();
        packetsOfPlan.clear();
    }

    private void pack(Packet packet, Context context) {
        long entry = arriving.address;
        Memory.putInt(entry + PLAN, context.plan().id);
        Memory.putInt(entry + MISSING, packet.missing);
        Memory.putInt(entry + CONTINUATION_BYTES, context.continuationBytes());
        Memory.putInt(entry + ETHERNET, packet.ethernet ? 1 : 0);
        context.saveContinuation(entry + CONTINUATION);
        Memory.copy(packet.address, entry + CONTINUATION + context.continuationBytes(), packet.length);
    }

    /** The continuation moves out of the way, since the packet may grow over where it lay. */
    private void unpack(long entry, long continuation) {
        int continuationBytes = Memory.getInt(entry + CONTINUATION_BYTES);
        int start = CONTINUATION + continuationBytes;
        Memory.copyWords(entry + CONTINUATION, continuation, continuationBytes / Long.BYTES);
        released.wrap(
                entry + start, scheduler.releasedLength() - start, HEADROOM, Memory.getInt(entry + ETHERNET) != 0);
        released.missing = Memory.getInt(entry + MISSING);
    }
}
