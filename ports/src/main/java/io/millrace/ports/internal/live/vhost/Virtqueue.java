package io.millrace.ports.internal.live.vhost;

import io.millrace.hash.internal.Scratch;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Signaller;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One of a device's rings, as the workers and the port's thread share it.
 *
 * <p>Whoever touches the ring, its memory or its eventfds holds the claim. A worker only tries for it, and if it fails
 * comes back on its next round, so it never waits. The port's thread waits for it and takes the ring away, and only then
 * unmaps memory or closes a descriptor. The claim's CAS and release order all the plain fields here. Tested by
 * VhostUserTest.memoryIsReplacedAndFrontEndsLeaveUnderTraffic.
 */
abstract sealed class Virtqueue permits TransmitQueue, ReceiveQueue {
    /** Naming a fault here makes them all, before any could be needed. */
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final RingFault PAGE_FAULT = RingFault.MEMORY_GONE;

    /** Null unless it is running. */
    @Nullable
    SplitRing ring;

    Features features = Features.NONE;
    boolean enabled;

    private final AtomicBoolean claimed = new AtomicBoolean();
    private final Scratch scratch = new Scratch(Short.BYTES);
    private final Signaller signaller = new Signaller();
    private final Runnable onFault;
    private @Nullable Fd call;
    private int position;
    private volatile @Nullable RingFault fault;

    Virtqueue(Runnable onFault) throws SystemException {
        this.onFault = onFault;
        PageFaults.raisePending(); // loads its classes while nothing can be pending
    }

    /** The port's thread calls this, and keeps the claim until {@link #release}. It returns the ring's position. */
    final int seize() {
        while (!tryClaim()) {
            LockSupport.parkNanos(1);
        }
        halt();
        return position;
    }

    /** Between {@link #seize} and {@link #release}, makes it run. */
    final void run(GuestMemory memory, RingSettings settings, SplitRing.Addresses addresses, Features accepted) {
        features = accepted;
        enabled = settings.isEnabled(accepted);
        call = settings.call;
        try {
            var started = new SplitRing(memory, addresses, settings.size, scratch.address);
            try {
                started.resume();
                prepare(started, settings);
            } finally {
                PageFaults.raisePending();
            }
            ring = started;
        } catch (RingFault | InternalError e) {
            fail(e);
        }
    }

    /** Readies a ring that is about to run. It may touch the guest's memory. */
    abstract void prepare(SplitRing started, RingSettings settings);

    /** Between {@link #seize} and {@link #release}, sets what is reported for a ring that never runs. */
    final void setPosition(int base) {
        position = base;
    }

    /** Returns and forgets what has stopped the ring, if anything has. */
    final @Nullable RingFault takeFault() {
        RingFault taken = fault;
        if (taken != null) {
            fault = null;
        }
        return taken;
    }

    final boolean tryClaim() {
        return claimed.compareAndSet(false, true);
    }

    final void release() {
        claimed.setRelease(false);
    }

    final void interrupt() {
        if (call != null) {
            signaller.signal(call);
        }
    }

    /** Stops the ring, and has the port's thread stop the others. */
    final void fail(Throwable cause) {
        halt();
        fault = cause instanceof RingFault named ? named : PAGE_FAULT;
        onFault.run();
    }

    private void halt() {
        if (ring != null) {
            position = ring.position();
            ring = null;
        }
    }
}
