package io.millrace.ports.internal.plane;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Wire;
import org.jspecify.annotations.Nullable;

/**
 * Sends frames to the MAC of their IP destination, asking for it when need be. One a worker.
 *
 * <p>Frames wait for an answer in a ring of slots, where the oldest gives way, so that a dead host cannot keep a live
 * one's frames out.
 */
final class Resolver {
    private static final int SLOTS = 256;
    private static final long PATIENCE_NANOS = Neighbour.MAX_UNANSWERED * Neighbour.RETRY_NANOS;
    /** How soon a sleeping worker looks for an answer that another has heard. */
    private static final long RECHECK_NANOS = 1_000_000;

    private final Queues queues;
    private final Neighbours neighbours;
    private final Tally tally;
    private final Pace pace;
    private final Ethernet ethernet = new Ethernet();
    private final Composer composer = new Composer();
    private final Burst released = new Burst(1);

    private final int slotBytes;
    private final Scratch slots;
    private final @Nullable Neighbour[] awaited = new Neighbour[SLOTS];
    private final int[] portIds = new int[SLOTS];
    private final int[] lengths = new int[SLOTS];
    private final long[] deadlines = new long[SLOTS];
    private int oldest;
    private int waiting;
    private int resolutionsSeen;
    private long recheckAt = Long.MIN_VALUE;

    Resolver(Queues queues, Neighbours neighbours, Tally tally, int maxFrameBytes) {
        this.queues = queues;
        this.neighbours = neighbours;
        this.tally = tally;
        pace = new Pace(queues.all.size());
        slotBytes = maxFrameBytes;
        slots = new Scratch(SLOTS * slotBytes);
    }

    void send(Side side, Burst burst, int index, long frame, int length, long now) {
        Neighbour neighbour = ethernet.wrap(frame, length) ? destination(side, now) : null;
        if (neighbour == null) {
            tally.increment(side.index, Count.UNRESOLVED);
            return;
        }
        askIfDue(side, neighbour, now);
        long mac = neighbour.mac();
        if (mac == Macs.NONE) {
            hold(side, neighbour, frame, length, now);
        } else {
            Memory.put48(frame + Wire.ETH_DST, mac);
            queues.send(side.index, burst, index);
        }
    }

    /** Sends the frames whose host has answered, drops those that have waited too long, and returns how many. */
    int release(Layout layout, long now) {
        if (waiting == 0 || (now < recheckAt && resolutionsSeen == neighbours.resolutions())) {
            return 0;
        }
        resolutionsSeen = neighbours.resolutions();
        recheckAt = now + RECHECK_NANOS;
        int before = waiting;
        for (int age = 0; age < SLOTS; age++) {
            int slot = (oldest + age) % SLOTS;
            Neighbour neighbour = awaited[slot];
            if (neighbour != null) {
                review(slot, neighbour, layout.ofPort(portIds[slot]), now);
            }
        }
        return before - waiting;
    }

    long nextDeadline() {
        return waiting == 0 ? Long.MAX_VALUE : recheckAt;
    }

    void dropAll() {
        for (int slot = 0; slot < SLOTS; slot++) {
            drop(slot);
        }
    }

    /** Null if the frame is not IP for one host, or the host is new and too many have been. */
    private @Nullable Neighbour destination(Side side, long now) {
        long ip = ethernet.payload;
        if (ethernet.type == Wire.TYPE_IPV4 && ethernet.payloadBytes >= Wire.IPV4_BYTES) {
            return lookUp(side, 4, 0, Memory.u32(ip + Wire.IPV4_DST), now);
        }
        if (ethernet.type == Wire.TYPE_IPV6 && ethernet.payloadBytes >= Wire.IPV6_BYTES) {
            return lookUp(side, 6, Memory.i64(ip + Wire.IPV6_DST), Memory.i64(ip + Wire.IPV6_DST + Long.BYTES), now);
        }
        return null;
    }

    private @Nullable Neighbour lookUp(Side side, int ipVersion, long high, long low, long now) {
        if (!Discovery.mayBeAskedFor(ipVersion, high, low)) {
            return null;
        }
        Neighbour neighbour = neighbours.find(side.index, ethernet.tags, ipVersion, high, low);
        if (neighbour == null && pace.allows(side.index, now)) {
            neighbour = neighbours.enter(side.index, ethernet.tags, ipVersion, high, low);
            ask(side, neighbour, now);
        }
        return neighbour;
    }

    private void askIfDue(Side side, Neighbour neighbour, long now) {
        if (now >= neighbour.askAt() && pace.allows(side.index, now)) {
            ask(side, neighbour, now);
        }
    }

    private void ask(Side side, Neighbour neighbour, long now) {
        neighbour.asked(now);
        queues.send(side.index, composer.question(side, neighbour), 0);
        tally.increment(side.index, Count.ASKED);
    }

    private void hold(Side side, Neighbour neighbour, long frame, int length, long now) {
        if (length > slotBytes) {
            tally.increment(side.index, Count.UNRESOLVED);
            return;
        }
        int slot = oldest;
        oldest = (oldest + 1) % SLOTS;
        drop(slot);
        Memory.copy(frame, addressOf(slot), length);
        awaited[slot] = neighbour;
        portIds[slot] = side.port.id();
        lengths[slot] = length;
        deadlines[slot] = now + PATIENCE_NANOS;
        waiting++;
    }

    private void review(int slot, Neighbour neighbour, @Nullable Side side, long now) {
        long mac = neighbour.mac();
        if (side == null || now >= deadlines[slot]) {
            drop(slot);
        } else if (mac == Macs.NONE) {
            askIfDue(side, neighbour, now);
        } else {
            Memory.put48(addressOf(slot) + Wire.ETH_DST, mac);
            queues.send(side.index, released, released.clear().addNative(addressOf(slot), lengths[slot]));
            free(slot);
        }
    }

    private void drop(int slot) {
        Neighbour neighbour = awaited[slot];
        if (neighbour != null) {
            tally.increment(neighbour.side, Count.UNRESOLVED);
            free(slot);
        }
    }

    private void free(int slot) {
        awaited[slot] = null;
        waiting--;
    }

    private long addressOf(int slot) {
        return slots.address + (long) slot * slotBytes;
    }
}
