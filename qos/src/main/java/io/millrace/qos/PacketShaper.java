package io.millrace.qos;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Scratch;
import io.millrace.qos.internal.Arrival;
import io.millrace.qos.internal.Marker;
import io.millrace.qos.internal.Outlet;
import io.millrace.qos.internal.Scheduler;
import java.util.Objects;
import java.util.SplittableRandom;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Holds each of many numbered flows to its rate, in order, and shares a port's rate among them: by strict priority, and
 * equally in bytes within a priority. Packets are opaque, and wait in a bounded buffer off the heap.
 *
 * <pre>{@code
 * try (var shaper = PacketShaper.builder(1000, ShapingProfile.of(10_000_000, 3000)).build()) {
 *     if (shaper.offer(flow, buffer, offset, length, ipBytes, now) == Admission.PASS) send(buffer, offset, length);
 *     for (Departure due; (due = shaper.poll(now)) != null; ) send(due.packet(), 0, due.packet().capacity());
 * }
 * }</pre>
 *
 * <p>For one thread at a time. It allocates nothing once built, and a packet costs O(log n) in the flows that are waiting.
 * Times are nanoseconds from any origin, and an earlier one counts as the latest seen. Methods throw {@link
 * IllegalStateException} once it is closed or if two threads use it at once, and {@link IndexOutOfBoundsException} for a
 * flow that it does not have.
 */
public final class PacketShaper implements AutoCloseable {
    /** The largest packet that can wait. */
    public static final int MAX_HELD_BYTES = Scheduler.MAX_PACKET_BYTES;

    private final Arena arena = new Arena("shaper");
    private final Arena.Gate gate = arena.newGate();
    private final Scratch staging = new Scratch(MAX_HELD_BYTES);
    private final UnsafeBuffer stagingBuffer = new UnsafeBuffer(staging.buffer());
    private final Arrival arrival = new Arrival();
    private final Departure departure = new Departure();
    private final NumberedFlows flows;
    private final Outlet outlet;
    private final Scheduler scheduler;
    private long now = Long.MIN_VALUE;

    private PacketShaper(Builder builder) {
        flows = new NumberedFlows(arena, builder.flows, builder.profile, builder.port);
        outlet = new Outlet(flows);
        scheduler = new Scheduler(arena, builder.bufferBytes, 1, new SplittableRandom(builder.seed));
    }

    /**
     * For flows numbered from 0, which all begin with this profile.
     *
     * @throws IllegalArgumentException unless there are from 1 to 2^26 flows
     */
    public static Builder builder(int flows, ShapingProfile profile) {
        return new Builder(flows, profile);
    }

    /**
     * Changes a flow's profile. It keeps its tokens, up to the new burst, and its packets. The first of those keeps its
     * time of leaving, and all keep their priority until none is left.
     */
    public void setProfile(int flow, ShapingProfile profile) {
        Objects.checkIndex(flow, flows.profiles.length);
        gate.enter();
        try {
            flows.setProfile(flow, profile);
        } finally {
            gate.leave();
        }
    }

    /**
     * Decides whether a packet may leave now, and keeps a copy if it must wait.
     *
     * @param ipBytes what the packet counts for against rates and queues
     * @throws IllegalArgumentException if that is negative
     * @throws IndexOutOfBoundsException if the packet is not within the buffer
     */
    public Admission offer(int flow, DirectBuffer buffer, int offset, int length, int ipBytes, long nowNanos) {
        Objects.checkIndex(flow, flows.profiles.length);
        Objects.checkFromIndexSize(offset, length, buffer.capacity());
        ColourMeter.requireSize(ipBytes);
        gate.enter();
        try {
            now = Math.max(now, nowNanos);
            return flows.canEverPass(flow, ipBytes)
                    ? admit(flow, buffer, offset, length, ipBytes)
                    : Admission.OVER_BURST;
        } finally {
            gate.leave();
        }
    }

    /** The next packet that is due, or null. */
    public @Nullable Departure poll(long nowNanos) {
        gate.enter();
        try {
            now = Math.max(now, nowNanos);
            while (scheduler.size() > 0 && scheduler.nextDeadline() <= now) {
                if (scheduler.release(departure.bytes.address, now)) {
                    return departure.from(scheduler);
                }
            }
            return null;
        } finally {
            gate.leave();
        }
    }

    /** When to {@link #poll} next, unless more packets come first; {@link Long#MAX_VALUE} if none is held. */
    public long nextDeadline() {
        gate.enter();
        try {
            return scheduler.nextDeadline();
        } finally {
            gate.leave();
        }
    }

    /** The IP bytes that a flow has waiting. */
    public long queuedBytes(int flow) {
        Objects.checkIndex(flow, flows.profiles.length);
        gate.enter();
        try {
            arrival.low = flow;
            return scheduler.backlog(outlet, arrival);
        } finally {
            gate.leave();
        }
    }

    /** How many packets are waiting, or were when it was closed. */
    public int heldPackets() {
        return scheduler.size();
    }

    /** Drops what it holds, and frees its memory. Safe from any thread. */
    @Override
    public void close() {
        arena.close();
    }

    private Admission admit(int flow, DirectBuffer buffer, int offset, int length, int ipBytes) {
        ShapingProfile profile = flows.profiles[flow];
        arrival.low = flow;
        arrival.priority = profile.priority;
        arrival.ipBytes = ipBytes;
        if (scheduler.tryPass(outlet, arrival, now)) {
            return Admission.PASS;
        }
        if (length > MAX_HELD_BYTES) {
            return Admission.BUFFER_FULL;
        }
        buffer.getBytes(offset, stagingBuffer, 0, length);
        return scheduler.hold(outlet, arrival, profile.limits, staging.address, length, now);
    }

    /** For one thread. A setter throws {@link IllegalArgumentException} for a value out of range. */
    public static final class Builder {
        private static final int MAX_FLOWS = 1 << 26;
        private static final long MIN_BUFFER_BYTES = 4L << 10;
        private static final long MAX_BUFFER_BYTES = 16L << 30;

        private final int flows;
        private final ShapingProfile profile;
        private @Nullable Marker port;
        private long bufferBytes = 64L << 20;
        private long seed = new SplittableRandom().nextLong();

        private Builder(int flows, ShapingProfile profile) {
            if (flows < 1 || flows > MAX_FLOWS) {
                throw new IllegalArgumentException("a shaper has from 1 to " + MAX_FLOWS + " flows, not " + flows);
            }
            this.flows = flows;
            this.profile = Objects.requireNonNull(profile);
        }

        /** A rate that all the flows share. By default there is none, and priorities then make no difference. */
        public Builder portRate(long bitsPerSecond, long burstBytes) {
            port = Marker.plain(bitsPerSecond, burstBytes);
            return this;
        }

        /**
         * By default 64 MiB, which the system commits only as it is used. A packet takes 128 bytes for each 120 of its
         * length plus 20, and a flow that has any takes 128 more.
         */
        public Builder bufferBytes(long bytes) {
            if (bytes < MIN_BUFFER_BYTES || bytes > MAX_BUFFER_BYTES) {
                throw new IllegalArgumentException("bufferBytes must be from 4 KiB to 16 GiB, not " + bytes);
            }
            bufferBytes = bytes;
            return this;
        }

        /** Fixes which packets are marked as congested. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /**
         * The caller closes the shaper.
         *
         * @throws IllegalStateException if the system refuses the memory
         */
        public PacketShaper build() {
            return new PacketShaper(this);
        }
    }
}
