package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.live.linux.Poller;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A worker's queue. It outlives its channels, which come and go with their interfaces. */
public final class LinuxQueue implements PortQueue {
    static final int MAX_CHANNELS = 2;

    private static final int MAX_TAGS = 2;

    /** The pollers that sleep on this queue. They are woken when its descriptors change. */
    final List<Poller> pollers = new CopyOnWriteArrayList<>();

    private final String port;
    private final boolean ethernet;
    private final Counts counts;
    /** The channels that need a release: the current ones, and any that were replaced after their last receive. */
    private final @Nullable Channel[] unreleased = new Channel[2 * MAX_CHANNELS];

    private volatile QueueChannels queueChannels = QueueChannels.CLOSED;
    private int unreleasedCount;
    private int turn;
    private @Nullable Channel lastSending;
    private boolean unflushed;

    LinuxQueue(String port, Link link, Counts counts) {
        this.port = port;
        this.counts = counts;
        ethernet = link == Link.ETHERNET;
    }

    void setChannels(QueueChannels next) {
        queueChannels = next;
        pollers.forEach(Poller::wake);
    }

    QueueChannels queueChannels() {
        return queueChannels;
    }

    @Override
    public int receive(Burst burst) {
        return receive(burst, false);
    }

    /** As {@link #receive}, but only from channels whose frames the old process of an upgrade may have had too. */
    public int receiveDuplicates(Burst burst) {
        return receive(burst, true);
    }

    private int receive(Burst burst, boolean onlyDuplicates) {
        QueueChannels now = requireOpen();
        Frames frames = Frames.of(burst);
        Channel[] channels = now.receiving;
        // alternates, so that a flood on one channel cannot starve the other
        int first = channels.length > 1 ? turn ^= 1 : 0;
        int received = 0;
        for (int i = 0; i < channels.length && unreleasedCount < unreleased.length; i++) {
            Channel channel = channels[i ^ first];
            if (onlyDuplicates && !channel.mayDuplicate()) {
                continue;
            }
            int packets = channel.receive(frames, channel == now.sending ? null : now.echoes);
            if (packets > 0) {
                markUnreleased(channel);
                received += packets;
            }
        }
        Reference.reachabilityFence(frames);
        return received;
    }

    @Override
    public void release() {
        for (int last = unreleasedCount - 1; last >= 0; last--) {
            Channel channel = unreleased[last];
            unreleased[last] = null;
            unreleasedCount = last;
            if (channel == null) {
                throw Channel.usedByTwoThreads();
            }
            channel.release();
        }
    }

    @Override
    public boolean send(Burst burst, int index) {
        QueueChannels now = requireOpen();
        Frames frames = Frames.of(burst);
        long descriptor = frames.descriptor(Objects.checkIndex(index, frames.size));
        long packet = Descriptor.address(descriptor);
        int length = Descriptor.length(descriptor);
        Channel channel = now.sending;
        boolean sent;
        if (channel == null) {
            sent = drop(PortCounter.TX_LINK_DOWN);
        } else if (!suitsTheLink(descriptor)) {
            sent = drop(PortCounter.TX_REFUSED);
        } else if (length > now.mtu && length - linkBytes(packet, length) > now.mtu) {
            sent = drop(PortCounter.TX_TOO_LONG);
        } else {
            if (now.echoes != null) {
                now.echoes.sent(packet);
            }
            sendOn(channel);
            sent = channel.send(packet, length);
        }
        Reference.reachabilityFence(frames);
        return sent;
    }

    @Override
    public void flush() {
        requireOpen();
        flushLast();
    }

    private void sendOn(Channel channel) {
        if (channel != lastSending) {
            flushLast();
            lastSending = channel;
        }
        unflushed = true;
    }

    private void flushLast() {
        if (unflushed && lastSending != null) {
            unflushed = false;
            lastSending.flush();
        }
    }

    private void markUnreleased(Channel channel) {
        for (int i = 0; i < unreleasedCount; i++) {
            if (unreleased[i] == channel) {
                return;
            }
        }
        unreleased[unreleasedCount++] = channel;
    }

    private boolean suitsTheLink(long descriptor) {
        return Descriptor.isEthernet(descriptor) == ethernet
                && Descriptor.length(descriptor) >= (ethernet ? Wire.ETHERNET_BYTES : Wire.IPV4_BYTES)
                && Descriptor.missing(descriptor) == 0;
    }

    /** The part of a packet that the MTU does not count. */
    private int linkBytes(long packet, int length) {
        if (!ethernet) {
            return 0;
        }
        int bytes = Wire.ETHERNET_BYTES;
        for (int tags = 0; tags < MAX_TAGS && bytes < length && Wire.isVlan(Memory.u16(packet + bytes - 2)); tags++) {
            bytes += Wire.VLAN_BYTES;
        }
        return bytes;
    }

    private boolean drop(PortCounter why) {
        counts.add(why, 1);
        return false;
    }

    private QueueChannels requireOpen() {
        QueueChannels now = queueChannels;
        if (now == QueueChannels.CLOSED) {
            throw new IllegalStateException("the port " + port + " is closed");
        }
        return now;
    }
}
