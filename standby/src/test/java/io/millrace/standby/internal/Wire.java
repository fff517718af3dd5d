package io.millrace.standby.internal;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** One end of a link in memory, which a test can cut, stall, record and tamper with. */
final class Wire implements Transport {
    private static final int CAPACITY = 64;

    final ArrayDeque<byte[]> arrived = new ArrayDeque<>();
    final List<byte[]> sent = new ArrayList<>();

    /** Changes each frame that this end sends, or with null loses it. */
    UnaryOperator<byte[]> tamper = frame -> frame;

    Wire far;
    boolean cut;
    int framesPerPoll = 4;

    static void join(Wire one, Wire other) {
        one.far = other;
        other.far = one;
    }

    @Override
    public boolean offer(ByteBuffer frame) {
        if (cut || far.arrived.size() >= CAPACITY) {
            return false;
        }
        var bytes = new byte[frame.limit()];
        frame.get(0, bytes);
        sent.add(bytes);
        byte[] changed = tamper.apply(bytes.clone());
        if (changed != null) {
            far.arrived.add(changed);
        }
        return true;
    }

    @Override
    public int poll(Consumer<ByteBuffer> frames) {
        int count = 0;
        for (; count < framesPerPoll && !arrived.isEmpty(); count++) {
            frames.accept(ByteBuffer.wrap(arrived.remove()));
        }
        return count;
    }

    @Override
    public void reconnect() {}
}
