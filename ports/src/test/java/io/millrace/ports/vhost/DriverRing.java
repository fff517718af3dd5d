package io.millrace.ports.vhost;

import static io.millrace.ports.vhost.FrontEnd.GUEST_BASE;

import io.millrace.hash.internal.Scratch;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Libc;
import java.io.ByteArrayOutputStream;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The driver's side of a split ring. It uses descriptors in turn, so a test must not have more than a ring's outstanding. */
final class DriverRing {
    static final int SIZE = 256;
    static final int NEXT = 1;
    static final int WRITE = 2;
    static final int INDIRECT = 4;

    record Buffer(long address, int length, int flags) {}

    /** A frame that the back end has sent. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Received(ByteBuffer header, byte[] frame) {}

    final int index;
    final int descriptors;
    final int available;
    final int used;
    final Fd kick;
    final Fd call;
    final Fd error;

    private final FrontEnd guest;
    private final ByteBuffer memory;
    private final Buffer[][] chains = new Buffer[SIZE][];
    private final Scratch counter = new Scratch(Long.BYTES);
    private int nextDescriptor;
    private int offered;
    private int taken;

    DriverRing(FrontEnd guest, int index, Fd kick, Fd call, Fd error) {
        this.guest = guest;
        this.index = index;
        this.kick = kick;
        this.call = call;
        this.error = error;
        memory = guest.memory;
        descriptors = index * 0x4000;
        available = descriptors + 0x1000;
        used = descriptors + 0x2000;
        memory.put(descriptors, new byte[0x4000]);
    }

    /** Transmits a frame that asks for no offload. */
    void transmit(byte[] frame) {
        offer(readable(withHeader(new byte[guest.headerBytes()], frame)));
    }

    Buffer readable(byte[] bytes) {
        return new Buffer(guest.place(bytes), bytes.length, 0);
    }

    Buffer writable(int bytes) {
        return new Buffer(guest.allocate(bytes), bytes, WRITE);
    }

    static byte[] withHeader(byte[] header, byte[] frame) {
        return ByteBuffer.allocate(header.length + frame.length)
                .put(header)
                .put(frame)
                .array();
    }

    void stock(int buffers, int bytes) {
        for (int i = 0; i < buffers; i++) {
            offer(writable(bytes));
        }
    }

    void offer(Buffer... chain) {
        int head = nextDescriptor;
        chains[head] = chain;
        for (int i = 0; i < chain.length; i++) {
            int at = nextDescriptor;
            nextDescriptor = (at + 1) % SIZE;
            describe(descriptors, at, chain[i], i + 1 < chain.length ? nextDescriptor : -1);
        }
        offerHead(head);
    }

    void offerIndirect(Buffer... chain) {
        int head = nextDescriptor;
        offer(table(chain));
        chains[head] = chain;
    }

    Buffer table(Buffer... chain) {
        long table = guest.allocate(16 * chain.length);
        for (int i = 0; i < chain.length; i++) {
            describe((int) (table - GUEST_BASE), i, chain[i], i + 1 < chain.length ? i + 1 : -1);
        }
        return new Buffer(table, 16 * chain.length, INDIRECT);
    }

    /** A {@code next} of -1 ends the chain. */
    void describe(int table, int at, Buffer buffer, int next) {
        memory.putLong(table + 16 * at, buffer.address)
                .putInt(table + 16 * at + 8, buffer.length)
                .putChar(table + 16 * at + 12, (char) (buffer.flags | (next < 0 ? 0 : NEXT)))
                .putChar(table + 16 * at + 14, (char) Math.max(next, 0));
    }

    void offerHead(int head) {
        memory.putChar(available + 4 + 2 * (offered % SIZE), (char) head);
        publish(++offered);
    }

    void publish(int availableIndex) {
        VarHandle.fullFence();
        memory.putChar(available + 2, (char) availableIndex);
        VarHandle.fullFence();
        if (wantsKicks()) {
            add(kick, 1);
        }
    }

    boolean wantsKicks() {
        return (memory.getChar(used) & 1) == 0;
    }

    void suppressInterrupts() {
        memory.putChar(available, (char) 1);
    }

    /** How many chains the back end has yet to give back. */
    int outstanding() {
        VarHandle.fullFence();
        return (char) (offered - memory.getChar(used + 2));
    }

    List<Received> receive() {
        var frames = new ArrayList<Received>();
        int end = offered - outstanding();
        int headerBytes = guest.headerBytes();
        while (taken < end) {
            var bytes = new ByteArrayOutputStream();
            takeChain(bytes);
            var header = ByteBuffer.wrap(bytes.toByteArray(), 0, headerBytes).order(ByteOrder.LITTLE_ENDIAN);
            for (int more = headerBytes == 10 ? 0 : header.getChar(10) - 1; more != 0; more--) {
                takeChain(bytes);
            }
            frames.add(new Received(header, Arrays.copyOfRange(bytes.toByteArray(), headerBytes, bytes.size())));
        }
        return frames;
    }

    List<byte[]> frames() {
        return receive().stream().map(Received::frame).toList();
    }

    private void takeChain(ByteArrayOutputStream into) {
        int entry = used + 4 + 8 * (taken++ % SIZE);
        int left = memory.getInt(entry + 4);
        for (Buffer buffer : chains[memory.getInt(entry)]) {
            var part = new byte[Math.min(left, buffer.length)];
            memory.get((int) (buffer.address - GUEST_BASE), part);
            into.writeBytes(part);
            left -= part.length;
        }
    }

    void add(Fd event, long amount) {
        counter.buffer().order(ByteOrder.LITTLE_ENDIAN).putLong(0, amount);
        Libc.write(event.number, counter.address, Long.BYTES);
    }

    /** Whether an eventfd was signalled since the last call. */
    boolean take(Fd event) {
        return signals(event) != 0;
    }

    /** How many times. */
    long signals(Fd event) {
        boolean any = Libc.read(event.number, counter.address, Long.BYTES) > 0;
        return any ? counter.buffer().order(ByteOrder.LITTLE_ENDIAN).getLong(0) : 0;
    }
}
