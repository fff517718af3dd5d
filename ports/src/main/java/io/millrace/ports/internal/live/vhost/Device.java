package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.Signaller;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A virtio-net device, as a front end's messages set it up. Only the port's thread uses it.
 *
 * <p>Every change is made the same way: seize all the rings, change the settings, and run those that can run. Changes are
 * rare, and a worker that meets one merely tries again, so none needs a finer rule of its own.
 *
 * <p>A bad ring stops them all, until the front end has stopped them too, as it does when its guest resets the device.
 */
public final class Device implements Resource {
    /** A ring's index is one byte. */
    static final int MAX_QUEUE_PAIRS = 128;

    private static final long PROTOCOL_MQ = 1L << 0;
    private static final long PROTOCOL_REPLY_ACK = 1L << 3;
    private static final long PROTOCOL_NET_MTU = 1L << 4;
    private static final long PROTOCOL_RESET_DEVICE = 1L << 13;
    private static final long PROTOCOL_FEATURES =
            PROTOCOL_MQ | PROTOCOL_REPLY_ACK | PROTOCOL_NET_MTU | PROTOCOL_RESET_DEVICE;

    private final List<WorkerRings> workers;
    private final Runnable onFault;
    private final Signaller signaller = new Signaller();
    private final SortedMap<Integer, RingSettings> rings = new TreeMap<>();

    private Features features = Features.NONE;
    private @Nullable GuestMemory memory;
    private int mtu;
    private boolean suspended;
    private @Nullable String fault;
    private List<ReceiveQueue> receiveQueues = List.of();

    /** A worker that finds a bad ring calls {@code onFault}, which should lead to {@link #noticeFault}. */
    public Device(List<WorkerRings> workers, Runnable onFault) throws SystemException {
        this.workers = workers;
        this.onFault = onFault;
    }

    /** The range is from virtio 1.2, 5.1.4.1. */
    public static boolean isMtu(long bytes) {
        return bytes >= 68 && bytes <= 0xffff;
    }

    /** Returns the reply, if one is due. After a fault, {@link #close} the device. */
    public @Nullable Message handle(Message message) throws ProtocolFault {
        Request request = Request.of(message.code());
        try {
            return switch (request) {
                case GET_FEATURES -> message.reply(Features.OFFERED);
                case GET_PROTOCOL_FEATURES -> message.reply(PROTOCOL_FEATURES);
                case GET_QUEUE_NUM -> message.reply(MAX_QUEUE_PAIRS);
                case GET_VRING_BASE -> {
                    RingSettings ring = ringOf(request, message);
                    change(() -> ring.apply(request, message));
                    yield message.reply(Message.ringState(ring.index, ring.position));
                }
                default -> {
                    apply(request, message);
                    yield message.needsReply() ? message.reply(0) : null;
                }
            };
        } catch (ProtocolFault | SystemException e) {
            throw new ProtocolFault("%s: %s", request, String.valueOf(e.getMessage()));
        }
    }

    /** Stops the device if a ring has gone bad since the last call, and returns whether one has. */
    public boolean noticeFault() {
        boolean found = false;
        for (RingSettings ring : rings.values()) {
            RingFault cause = ring.queue.takeFault();
            if (cause != null && fault == null && ring.started) {
                found = true;
                fault = ring.name() + ": " + cause.getMessage();
                ring.signalError();
            }
        }
        if (found) {
            halt();
        }
        return found;
    }

    /** What has stopped the device, if anything has. */
    public @Nullable String fault() {
        return fault;
    }

    public boolean canSend() {
        return !receiveQueues.isEmpty();
    }

    /** Whether the guest has offered buffers to send into. */
    public boolean isStocked() {
        return canSend() && receiveQueues.get(0).isStocked();
    }

    public int mtu(int otherwise) {
        return mtu == 0 ? otherwise : mtu;
    }

    /** Stops using the rings. */
    void halt() {
        halt(() -> {});
    }

    /** Leaves the rings alone, and returns the requests that make the same device in another process. */
    List<Message> suspend() {
        halt(() -> suspended = true);
        List<Message> requests = new ArrayList<>(List.of(Message.of(Request.SET_FEATURES, features.bits())));
        if (mtu != 0) {
            requests.add(Message.of(Request.NET_SET_MTU, mtu));
        }
        if (memory != null) {
            requests.add(memory.table);
        }
        rings.values().forEach(ring -> ring.describe(requests));
        return requests;
    }

    /** Goes on from wherever the other process has left the rings. */
    void resume() throws SystemException {
        suspended = false;
        seizeAll();
        runAndRelease();
    }

    /** Forgets the front end, and frees all that it gave us. The device can then take another. */
    @Override
    public void close() {
        halt(() -> rings.values().forEach(RingSettings::close));
        rings.clear();
        replaceMemory(null);
        features = Features.NONE;
        mtu = 0;
        suspended = false;
        fault = null;
    }

    private void apply(Request request, Message message) throws ProtocolFault, SystemException {
        switch (request) {
            case SET_OWNER -> {}
            case RESET_OWNER, RESET_DEVICE -> change(() -> rings.values().forEach(RingSettings::reset));
            case SET_FEATURES -> change(() -> features = Features.accepted(message.u64(0)));
            case SET_MEM_TABLE -> {
                var next = new GuestMemory(message);
                change(() -> replaceMemory(next));
            }
            case SET_PROTOCOL_FEATURES -> {
                if ((message.u64(0) & ~PROTOCOL_FEATURES) != 0) {
                    throw new ProtocolFault("%#x has features that were not offered", message.u64(0));
                }
            }
            case NET_SET_MTU -> {
                if (!isMtu(message.u64(0))) {
                    throw new ProtocolFault("an MTU is from 68 to 65535, not %d", message.u64(0));
                }
                mtu = (int) message.u64(0);
            }
            default -> {
                RingSettings ring = ringOf(request, message);
                change(() -> ring.apply(request, message));
            }
        }
    }

    private RingSettings ringOf(Request request, Message message) throws ProtocolFault, SystemException {
        int index = switch (request) {
            case SET_VRING_KICK, SET_VRING_CALL, SET_VRING_ERR -> message.u32(0) & ~RingSettings.NO_FD;
            default -> message.u32(0);
        };
        if (index < 0 || index >= 2 * MAX_QUEUE_PAIRS) {
            throw new ProtocolFault("there is no ring %s", Integer.toUnsignedString(index));
        }
        RingSettings ring = rings.get(index);
        if (ring == null) {
            ring = new RingSettings(index, signaller, onFault);
            rings.put(index, ring);
        }
        return ring;
    }

    private void replaceMemory(@Nullable GuestMemory next) {
        if (memory != null) {
            memory.close();
        }
        memory = next;
    }

    private interface Change {
        void make() throws ProtocolFault, SystemException;
    }

    private void change(Change change) throws ProtocolFault, SystemException {
        seizeAll();
        try {
            change.make();
        } finally {
            runAndRelease();
        }
    }

    /** Makes a change after which no ring runs. */
    private void halt(Runnable change) {
        seizeAll();
        change.run();
        assign(List.of());
        for (RingSettings ring : rings.values()) {
            ring.ignoreKicks();
            ring.queue.release();
        }
    }

    private void seizeAll() {
        rings.values().forEach(ring -> ring.position = ring.queue.seize());
    }

    private void runAndRelease() throws SystemException {
        if (rings.values().stream().noneMatch(ring -> ring.started)) {
            fault = null;
        }
        List<RingSettings> running = new ArrayList<>();
        for (RingSettings ring : rings.values()) {
            SplitRing.Addresses addresses = ring.addresses;
            if (fault == null && !suspended && memory != null && ring.started && ring.size > 0 && addresses != null) {
                ring.queue.run(memory, ring, addresses, features);
                running.add(ring);
            } else {
                ring.ignoreKicks();
            }
        }
        assign(running);
        rings.values().forEach(ring -> ring.queue.release());
        for (RingSettings ring : running) {
            if (ring.queue instanceof TransmitQueue) {
                ring.watchKicks(readerOf(ring).kicks);
            }
        }
    }

    /** Deals the transmit queues out to the workers, and the workers out to the enabled receive queues. */
    private void assign(List<RingSettings> running) {
        receiveQueues = running.stream()
                .filter(ring -> ring.queue instanceof ReceiveQueue && ring.isEnabled(features))
                .map(ring -> (ReceiveQueue) ring.queue)
                .toList();
        for (int i = 0; i < workers.size(); i++) {
            WorkerRings worker = workers.get(i);
            TransmitQueue[] toRead = running.stream()
                    .filter(ring -> ring.queue instanceof TransmitQueue && readerOf(ring) == worker)
                    .map(ring -> (TransmitQueue) ring.queue)
                    .toArray(TransmitQueue[]::new);
            worker.assign(toRead, canSend() ? receiveQueues.get(i % receiveQueues.size()) : null, features);
        }
    }

    private WorkerRings readerOf(RingSettings ring) {
        return workers.get(ring.index / 2 % workers.size());
    }
}
