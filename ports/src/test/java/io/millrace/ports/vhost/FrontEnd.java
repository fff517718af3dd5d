package io.millrace.ports.vhost;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Plays QEMU and its guest's driver. Its numbers come from the specifications, and not from the back end's code.
 *
 * <p>Its memory is one file, given as two regions that are neighbours to the guest. The rings lie at its start.
 */
final class FrontEnd implements AutoCloseable {
    static final int GET_FEATURES = 1;
    static final int SET_FEATURES = 2;
    static final int RESET_OWNER = 4;
    static final int SET_MEM_TABLE = 5;
    static final int SET_VRING_NUM = 8;
    static final int SET_VRING_ADDR = 9;
    static final int SET_VRING_BASE = 10;
    static final int GET_VRING_BASE = 11;
    static final int SET_VRING_KICK = 12;
    static final int SET_VRING_CALL = 13;
    static final int SET_VRING_ERR = 14;
    static final int SET_PROTOCOL_FEATURES = 16;
    static final int SET_VRING_ENABLE = 18;
    static final int NET_SET_MTU = 20;
    static final int RESET_DEVICE = 34;

    static final long LEGACY = 1L << 30 | 1L << 28;
    static final long MODERN = LEGACY | 1L << 32;
    static final long MERGEABLE = 1L << 15;
    static final long OFFLOADS = 1 | 1 << 1 | 1 << 7 | 1 << 8 | 1 << 11 | 1 << 12;

    static final int MEMORY_BYTES = 4 << 20;
    static final int SECOND_REGION = 3 << 20;
    static final int FIRST_BUFFER = 1 << 20;
    static final long GUEST_BASE = 1L << 32;
    static final long PROCESS_BASE = 0x7f00_0000_0000L;

    private static final int VERSION = 1;
    private static final int NEED_REPLY = 8;
    private static final int REPLY_ACK = 1 << 3;
    private static final long PATIENCE_NANOS = 60_000_000_000L;

    final ByteBuffer memory;
    final Fd memoryFd;
    final List<DriverRing> rings = new ArrayList<>();

    private final Resources resources = new Resources();
    private final RandomAccessFile file;
    private UnixStream socket;
    private long features;
    private int nextBuffer = FIRST_BUFFER;

    FrontEnd(Fd connected) throws IOException, SystemException {
        socket = resources.add(new UnixStream(connected));
        Path path = Files.createTempFile(Path.of("/dev/shm"), "millrace-", ".guest");
        file = new RandomAccessFile(path.toFile(), "rw");
        memoryFd = resources.add(Fd.open(path.toString()));
        Files.delete(path);
        memory = file.getChannel()
                .map(FileChannel.MapMode.READ_WRITE, 0, MEMORY_BYTES)
                .order(LITTLE_ENDIAN);
    }

    /** Resets the rings, and starts the device. */
    FrontEnd start(long accepted, int pairs) throws SystemException {
        features = accepted;
        rings.clear();
        for (int index = 0; index < 2 * pairs; index++) {
            rings.add(new DriverRing(this, index, event(), event(), event()));
        }
        setUp();
        return this;
    }

    /** Starts the device on another connection, with the rings as they are, and like DPDK a position of 0. */
    void reconnect(Fd connected) throws SystemException {
        socket = resources.add(new UnixStream(connected));
        setUp();
    }

    private void setUp() throws SystemException {
        assertThat(ask(GET_FEATURES, List.of()) & features).isEqualTo(features);
        send(SET_PROTOCOL_FEATURES, VERSION, List.of(), REPLY_ACK);
        tell(SET_FEATURES, features);
        sendMemory();
        for (DriverRing ring : rings) {
            tell(SET_VRING_NUM, state(ring.index, DriverRing.SIZE));
            tell(SET_VRING_BASE, state(ring.index, 0));
            tell(
                    SET_VRING_ADDR,
                    ring.index,
                    PROCESS_BASE + ring.descriptors,
                    PROCESS_BASE + ring.used,
                    PROCESS_BASE + ring.available,
                    0);
            tell(SET_VRING_ENABLE, state(ring.index, 1));
            ask(SET_VRING_CALL, List.of(ring.call), ring.index);
            ask(SET_VRING_ERR, List.of(ring.error), ring.index);
        }
        for (int index = rings.size() - 1; index >= 0; index--) { // so the port comes up when all have started
            ask(SET_VRING_KICK, List.of(rings.get(index).kick), index);
        }
    }

    void sendMemory() throws SystemException {
        long[] table = {
            2,
            GUEST_BASE,
            SECOND_REGION,
            PROCESS_BASE,
            0,
            GUEST_BASE + SECOND_REGION,
            MEMORY_BYTES - SECOND_REGION,
            PROCESS_BASE + SECOND_REGION,
            SECOND_REGION
        };
        assertThat(ask(SET_MEM_TABLE, List.of(memoryFd, memoryFd), table)).isZero();
    }

    /** Stops every ring, and returns their positions. */
    List<Integer> stop() throws SystemException {
        var positions = new ArrayList<Integer>();
        for (DriverRing ring : rings) {
            positions.add((int) (ask(GET_VRING_BASE, List.of(), ring.index) >>> 32));
        }
        return positions;
    }

    DriverRing receiveq(int pair) {
        return rings.get(2 * pair);
    }

    DriverRing transmitq(int pair) {
        return rings.get(2 * pair + 1);
    }

    int headerBytes() {
        return features == LEGACY ? 10 : 12;
    }

    /** Returns the guest address of some bytes, which are reused after a megabyte or two. */
    long allocate(int bytes) {
        if (nextBuffer + bytes > MEMORY_BYTES) {
            nextBuffer = FIRST_BUFFER;
        }
        nextBuffer += bytes;
        return GUEST_BASE + nextBuffer - bytes;
    }

    long place(byte[] bytes) {
        long address = allocate(bytes.length);
        memory.put((int) (address - GUEST_BASE), bytes);
        return address;
    }

    void resize(int bytes) throws IOException {
        file.setLength(bytes);
    }

    static long state(int index, int number) {
        return (long) number << 32 | index;
    }

    void tell(int request, long... words) throws SystemException {
        assertThat(ask(request, List.of(), words)).isZero();
    }

    long ask(int request, List<Fd> fds, long... words) throws SystemException {
        send(request, VERSION | NEED_REPLY, fds, words);
        return reply(request);
    }

    long reply(int request) throws SystemException {
        ByteBuffer reply = ByteBuffer.allocate(20).order(LITTLE_ENDIAN);
        long start = System.nanoTime();
        while (reply.hasRemaining()) {
            assertThat(socket.receive(reply, new ArrayList<>()))
                    .as("the back end has hung up")
                    .isNotNegative();
            assertThat(System.nanoTime() - start).isLessThan(PATIENCE_NANOS);
            LockSupport.parkNanos(1);
        }
        assertThat(List.of(reply.getInt(0), reply.getInt(4), reply.getInt(8))).containsExactly(request, 5, 8);
        return reply.getLong(12);
    }

    void send(int request, int flags, List<Fd> fds, long... words) throws SystemException {
        ByteBuffer message = ByteBuffer.allocate(12 + 8 * words.length).order(LITTLE_ENDIAN);
        message.putInt(request)
                .putInt(flags)
                .putInt(8 * words.length)
                .asLongBuffer()
                .put(words);
        sendBytes(message.clear(), fds);
    }

    void sendBytes(ByteBuffer bytes, List<Fd> fds) throws SystemException {
        socket.send(bytes, fds);
        assertThat(bytes.hasRemaining()).isFalse();
    }

    boolean isHungUpOn() {
        try {
            return socket.receive(ByteBuffer.allocate(1), new ArrayList<>()) == UnixStream.END;
        } catch (SystemException reset) {
            return true;
        }
    }

    void hangUp() {
        socket.close();
    }

    Fd event() throws SystemException {
        return resources.add(Fd.event());
    }

    @Override
    public void close() throws IOException {
        resources.close();
        file.close();
    }
}
