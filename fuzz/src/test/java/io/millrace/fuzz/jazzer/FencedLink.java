package io.millrace.fuzz.jazzer;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.SimulatedPort;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A link with one queue, whose frames arrive one at a time behind the {@link Fence}. */
final class FencedLink implements SimulatedPort, SimulatedPort.Queue {
    static final int MTU = 1280;

    final String name;
    final boolean ethernet;

    private final List<byte[]> sent = new ArrayList<>();
    private byte[] waiting;

    FencedLink(String name, boolean ethernet) {
        this.name = name;
        this.ethernet = ethernet;
    }

    void arrive(byte[] frame) {
        waiting = frame;
    }

    /** What has left since the last call. */
    List<byte[]> drain() {
        List<byte[]> frames = List.copyOf(sent);
        sent.clear();
        return frames;
    }

    @Override
    public int receive(Burst burst) {
        if (waiting == null) {
            return 0;
        }
        burst.link(link()).headroom(HEADROOM).addNative(Fence.place(waiting, HEADROOM, 0x45), waiting.length);
        waiting = null;
        return 1;
    }

    @Override
    public boolean send(Burst burst, int index) {
        return sent.add(burst.toArray(index));
    }

    @Override
    public void release() {}

    @Override
    public void flush() {}

    @Override
    public Link link() {
        return ethernet ? Link.ETHERNET : Link.IP;
    }

    @Override
    public long mac() {
        return name.length();
    }

    @Override
    public int mtu() {
        return MTU;
    }

    @Override
    public boolean isUp() {
        return true;
    }

    @Override
    public boolean isFallenBack() {
        return false;
    }

    @Override
    public int queueCount() {
        return 1;
    }

    @Override
    public PortQueue queue(int index) {
        return this;
    }

    @Override
    public Map<PortCounter, Long> counters() {
        return Map.of();
    }

    @Override
    public void close() {}
}
