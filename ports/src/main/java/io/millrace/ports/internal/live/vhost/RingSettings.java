package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Epoll;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Signaller;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the front end has said about one ring. Only the port's thread uses it. */
final class RingSettings {
    /** In the messages that carry an eventfd, the ring's index is one byte, and this bit follows it. */
    static final int NO_FD = 0x100;

    private static final int MAX_SIZE = 32768;
    private static final int NUMBER = Integer.BYTES;

    final int index;
    final Virtqueue queue;

    int size;
    int position;
    SplitRing.@Nullable Addresses addresses;
    boolean started;

    /** Whether the front end kicks. If not, the ring must be polled. */
    boolean kicks;

    @Nullable
    Fd call;

    private final Signaller signaller;
    /** A ring that is polled has an eventfd of our own here, since its worker too must be woken at the start. */
    private @Nullable Fd kick;

    private @Nullable Fd error;
    private boolean enabled;
    private @Nullable Epoll watcher;

    RingSettings(int index, Signaller signaller, Runnable onFault) throws SystemException {
        this.index = index;
        this.signaller = signaller;
        queue = index % 2 == 0 ? new ReceiveQueue(onFault) : new TransmitQueue(onFault);
    }

    /** As virtio names it: receiveq1, transmitq1, receiveq2 and so on. */
    String name() {
        return (index % 2 == 0 ? "receiveq" : "transmitq") + (index / 2 + 1);
    }

    boolean isEnabled(Features features) {
        return enabled || !features.ringsStartDisabled();
    }

    /** Takes a request about this ring. The queue must be seized. */
    void apply(Request request, Message message) throws ProtocolFault, SystemException {
        switch (request) {
            case SET_VRING_NUM -> setSize(message.u32(NUMBER));
            case SET_VRING_ADDR ->
                addresses = new SplitRing.Addresses(message.u64(8), message.u64(16), message.u64(24));
            case SET_VRING_BASE -> queue.setPosition(message.u32(NUMBER) & 0xffff);
            case SET_VRING_ENABLE -> enabled = message.u32(NUMBER) != 0;
            case SET_VRING_CALL -> call = replace(call, eventOf(message, true));
            case SET_VRING_ERR -> error = replace(error, eventOf(message, false));
            case SET_VRING_KICK -> start(eventOf(message, true));
            case GET_VRING_BASE -> stop();
            default -> throw new IllegalArgumentException(request + " is not about a ring");
        }
    }

    /** The requests that make the same ring in another process. */
    void describe(List<Message> into) {
        if (size != 0) {
            into.add(Message.of(Request.SET_VRING_NUM, Message.ringState(index, size)));
        }
        if (addresses != null) {
            into.add(Message.of(
                    Request.SET_VRING_ADDR,
                    index,
                    addresses.descriptors(),
                    addresses.used(),
                    addresses.available(),
                    0));
        }
        into.add(Message.of(Request.SET_VRING_BASE, Message.ringState(index, position)));
        into.add(Message.of(Request.SET_VRING_ENABLE, Message.ringState(index, enabled ? 1 : 0)));
        into.add(describe(Request.SET_VRING_CALL, call));
        into.add(describe(Request.SET_VRING_ERR, error));
        if (started) {
            into.add(describe(Request.SET_VRING_KICK, kicks ? kick : null));
        }
    }

    /** Has kicks wake a worker from now on, and wakes it once, since it has yet to ask this ring for them. */
    void watchKicks(Epoll epoll) throws SystemException {
        if (watcher == null && kick != null) {
            epoll.add(kick);
            watcher = epoll;
            signaller.signal(kick);
        }
    }

    void ignoreKicks() {
        if (watcher != null && kick != null) {
            watcher.remove(kick);
        }
        watcher = null;
    }

    void signalError() {
        if (error != null) {
            signaller.signal(error);
        }
    }

    void stop() {
        ignoreKicks();
        kick = replace(kick, null);
        started = false;
    }

    void reset() {
        stop();
        enabled = false;
    }

    void close() {
        stop();
        call = replace(call, null);
        error = replace(error, null);
    }

    private void start(@Nullable Fd event) throws SystemException {
        stop();
        kicks = event != null;
        kick = kicks ? event : Fd.event();
        started = true;
    }

    private void setSize(int entries) throws ProtocolFault {
        if (entries < 1 || entries > MAX_SIZE || Integer.bitCount(entries) != 1) {
            throw new ProtocolFault("a ring's size is a power of two up to %d, not %d", MAX_SIZE, entries);
        }
        size = entries;
    }

    /**
     * Signalling makes up for an interrupt that went to the descriptor before this one, or that an earlier back end did
     * not live to send. Only an eventfd is kept: were it the front end's own socket, we would never see that close.
     */
    private @Nullable Fd eventOf(Message message, boolean signal) throws ProtocolFault {
        if ((message.u64(0) & NO_FD) != 0) {
            return null;
        }
        if (message.fds().size() != 1 || !message.fds().get(0).isEvent()) {
            throw new ProtocolFault("it needs one eventfd");
        }
        if (signal) {
            signaller.signal(message.fds().get(0));
        }
        return message.takeFds().get(0);
    }

    private Message describe(Request request, @Nullable Fd event) {
        return Message.of(request.code, Stream.ofNullable(event).toList(), event == null ? index | NO_FD : index);
    }

    private static @Nullable Fd replace(@Nullable Fd old, @Nullable Fd next) {
        if (old != null) {
            old.close();
        }
        return next;
    }
}
