package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import org.jspecify.annotations.Nullable;

/**
 * Sends frames to the MAC of their next hop or IP destination, using ARP or neighbour discovery to find it. Each worker
 * has one.
 *
 * <p>Frames wait for a reply in a ring of slots. When it is full the oldest frame is dropped, so frames for a dead host
 * cannot crowd out those for a live one.
 */
final class NeighbourResolver {
    private static final int SLOTS = 256;
    private static final long RESOLVE_TIMEOUT_NANOS = Neighbour.MAX_UNANSWERED * Neighbour.RETRY_NANOS;
    /** How often a worker with waiting frames checks for a reply that another worker received. */
    private static final long RECHECK_NANOS = 1_000_000;

    private final Queues queues;
    private final NeighbourCache neighbours;
    private final WorkerCounters counters;
    private final RateLimiter rateLimiter;
    private final DiscoveryWriter discoveryWriter = new DiscoveryWriter();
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

    NeighbourResolver(Queues queues, NeighbourCache neighbours, WorkerCounters counters, int maxFrameBytes) {
        this.queues = queues;
        this.neighbours = neighbours;
        this.counters = counters;
        rateLimiter = new RateLimiter(queues.all.size());
        slotBytes = maxFrameBytes;
        slots = new Scratch(SLOTS * slotBytes);
    }

    /** Sends a burst's packet to {@code router}, or else to its IP destination. {@code ethernet} is a view of it. */
    void send(LinkConfig config, @Nullable Address router, Ethernet ethernet, Burst burst, int index, long now) {
        Neighbour neighbour = router != null
                ? lookUp(config, ethernet.tags, router.version(), router.high(), router.low(), now)
                : destination(config, ethernet, now);
        if (neighbour != null) {
            requestIfDue(config, neighbour, now);
        }
        // All the traffic for a dead router would otherwise push out the few frames that wait for a live host.
        if (neighbour == null || (router != null && neighbour.isSilent())) {
            counters.increment(config.index, DataplaneCounter.UNRESOLVED);
            return;
        }
        long descriptor = Frames.of(burst).descriptor(index);
        long frame = Descriptor.address(descriptor);
        long mac = neighbour.mac();
        if (mac == Macs.NONE) {
            hold(config, neighbour, frame, Descriptor.length(descriptor), now);
        } else {
            Memory.put48(frame + Wire.ETH_DST, mac);
            queues.send(config.index, burst, index);
        }
    }

    /** Asks for a next hop's MAC, unless it has been heard or asked lately. */
    void watch(LinkConfig config, long tags, Address router, long now) {
        Neighbour neighbour = lookUp(config, tags, router.version(), router.high(), router.low(), now);
        if (neighbour != null) {
            neighbour.isRouter = true;
            requestIfDue(config, neighbour, now);
        }
    }

    /** Sends the frames whose host has answered, drops those that have waited too long, and returns how many. */
    int release(Topology topology, long now) {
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
                retry(slot, neighbour, topology.ofPort(portIds[slot]), now);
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

    /**
     * Returns null if the frame is not unicast IP, or if its host is new and the rate limit on new hosts has been
     * reached.
     */
    private @Nullable Neighbour destination(LinkConfig config, Ethernet frame, long now) {
        int version = frame.ipVersion();
        return version == 0 ? null : lookUp(config, frame.tags, version, frame.dstHigh(), frame.dstLow(), now);
    }

    private @Nullable Neighbour lookUp(LinkConfig config, long tags, int ipVersion, long high, long low, long now) {
        if (!Discovery.isResolvable(ipVersion, high, low)) {
            return null;
        }
        Neighbour neighbour = neighbours.find(config.index, tags, ipVersion, high, low);
        if (neighbour == null && rateLimiter.allows(config.index, now)) {
            neighbour = neighbours.insert(config.index, tags, ipVersion, high, low);
            sendRequest(config, neighbour, now);
        }
        return neighbour;
    }

    private void requestIfDue(LinkConfig config, Neighbour neighbour, long now) {
        if (now >= neighbour.nextRequestNanos() && rateLimiter.allows(config.index, now)) {
            sendRequest(config, neighbour, now);
        }
    }

    private void sendRequest(LinkConfig config, Neighbour neighbour, long now) {
        neighbour.requestSent(now);
        queues.send(config.index, discoveryWriter.request(config, neighbour), 0);
        counters.increment(config.index, DataplaneCounter.ASKED);
    }

    private void hold(LinkConfig config, Neighbour neighbour, long frame, int length, long now) {
        if (length > slotBytes) {
            counters.increment(config.index, DataplaneCounter.UNRESOLVED);
            return;
        }
        int slot = oldest;
        oldest = (oldest + 1) % SLOTS;
        drop(slot);
        Memory.copy(frame, addressOf(slot), length);
        awaited[slot] = neighbour;
        portIds[slot] = config.port.id();
        lengths[slot] = length;
        deadlines[slot] = now + RESOLVE_TIMEOUT_NANOS;
        waiting++;
    }

    private void retry(int slot, Neighbour neighbour, @Nullable LinkConfig config, long now) {
        long mac = neighbour.mac();
        if (config == null || now >= deadlines[slot]) {
            drop(slot);
        } else if (mac == Macs.NONE) {
            requestIfDue(config, neighbour, now);
        } else {
            Memory.put48(addressOf(slot) + Wire.ETH_DST, mac);
            queues.send(config.index, released, released.clear().addNative(addressOf(slot), lengths[slot]));
            free(slot);
        }
    }

    private void drop(int slot) {
        Neighbour neighbour = awaited[slot];
        if (neighbour != null) {
            counters.increment(neighbour.link, DataplaneCounter.UNRESOLVED);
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
