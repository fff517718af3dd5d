package io.millrace.fuzz.jazzer;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.internal.live.vhost.Connection;
import io.millrace.ports.internal.live.vhost.Device;
import io.millrace.ports.internal.live.vhost.FrameList;
import io.millrace.ports.internal.live.vhost.Message;
import io.millrace.ports.internal.live.vhost.ProtocolFault;
import io.millrace.ports.internal.live.vhost.ReceiveQueue;
import io.millrace.ports.internal.live.vhost.Request;
import io.millrace.ports.internal.live.vhost.TransmitQueue;
import io.millrace.ports.internal.live.vhost.WorkerRings;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * A vhost-user device behind a real socket, on one thread.
 *
 * <p>The guest's two regions start and end in the middle of their file's pages. The rest of those pages is mapped too,
 * and holds a secret, so a stray write changes it and a stray read brings it into a frame. An access that strays further
 * crashes the JVM. Regions that the fuzzer describes itself lie in another file.
 */
final class VhostRig implements AutoCloseable {
    static final int SECOND_REGION = 0x3000;
    static final int AVAILABLE = 0x80;
    // The low two bits of a byte count descriptors, and the next chooses their kind.
    static final int ONE_EVENTFD = 1;
    static final int ONE_FILE = 5;

    private static final int USED = 0xa0;
    private static final int RING_SIZE = 8;
    private static final int GUEST_BYTES = 0x5000;
    private static final int GAP = 0x800;
    private static final int FILE_BYTES = GUEST_BYTES + 4 * GAP;
    private static final int MAX_FRAME_BYTES = 0x1000;
    private static final String SECRET = "not the guest's!";
    private static final byte[] BLANK = blank();
    private static final long[] FEATURE_BITS = {1L << 32, 1L << 15, 1L << 30, 0x182};

    private final Resources resources = new Resources();
    private final String address;
    private final Fd listener;
    private final RandomAccessFile memory;
    private final RandomAccessFile otherMemory;
    private final Fd memoryFd;
    private final Fd otherFd;
    private final Fd event = resources.add(Fd.event());
    private final WorkerRings worker = resources.add(new WorkerRings());
    private final Device device = resources.add(new Device(List.of(worker), () -> {}));
    private final FrameList frames = new FrameList(MAX_FRAME_BYTES, resources);
    private Connection frontEnd;
    private Connection backEnd;
    private boolean carried;
    private boolean refused;

    VhostRig(Path folder) throws IOException, SystemException {
        address = "\0" + folder.toAbsolutePath().hashCode() + "-"
                + ProcessHandle.current().pid();
        listener = resources.add(UnixSockets.bind(address));
        UnixSockets.listen(listener);
        Path first = Files.createTempFile(Path.of("/dev/shm"), "millrace-", ".guest");
        Path second = Files.createTempFile(first.getParent(), "millrace-", ".guest");
        memory = new RandomAccessFile(first.toFile(), "rw");
        otherMemory = new RandomAccessFile(second.toFile(), "rw");
        memoryFd = resources.add(Fd.open(first.toString()));
        otherFd = resources.add(Fd.open(second.toString()));
        Files.delete(first);
        Files.delete(second);
        connect();
        finish();
    }

    /** The guest address of a ring's descriptors. */
    static int ring(int index) {
        return index * 0x100;
    }

    static byte[] bytesOf(long... words) {
        ByteBuffer bytes = ByteBuffer.allocate(words.length * Long.BYTES).order(LITTLE_ENDIAN);
        bytes.asLongBuffer().put(words);
        return bytes.array();
    }

    void start(int choice) throws IOException, SystemException {
        long features = 0;
        for (int bit = 0; bit < FEATURE_BITS.length; bit++) {
            features |= FEATURE_BITS[bit] * (choice >> bit & 1);
        }
        tell(Request.SET_FEATURES, List.of(), features);
        long second = SECOND_REGION;
        long[] table = {2, 0, second, 0, offsetOf(0), second, GUEST_BYTES - second, second, offsetOf(SECOND_REGION)};
        tell(Request.SET_MEM_TABLE, List.of(memoryFd, memoryFd), table);
        for (int index = 0; index < 2; index++) {
            tell(Request.SET_VRING_NUM, List.of(), (long) RING_SIZE << 32 | index);
            tell(Request.SET_VRING_ADDR, List.of(), index, ring(index), ring(index) + USED, ring(index) + AVAILABLE, 0);
            tell(Request.SET_VRING_ENABLE, List.of(), 1L << 32 | index);
            tell(Request.SET_VRING_KICK, List.of(event), index);
        }
    }

    void tell(int request, int flags, int fds, byte[] payload) throws IOException, SystemException {
        List<Fd> descriptors = Collections.nCopies(fds & 3, (fds & 4) == 0 ? event : otherFd);
        deliver(new Message(request, flags, ByteBuffer.wrap(payload), descriptors));
    }

    private void tell(Request request, List<Fd> fds, long... words) throws IOException, SystemException {
        deliver(new Message(request.code, Message.VERSION, ByteBuffer.wrap(bytesOf(words)), fds));
    }

    private void deliver(Message sent) throws IOException, SystemException {
        try {
            frontEnd.send(sent);
            Message message = Objects.requireNonNull(backEnd.receive());
            try {
                device.handle(message);
            } finally {
                message.closeFds();
            }
        } catch (ProtocolFault fault) {
            require(fault.getMessage().matches("[ -~]{1,200}"), "a refusal is one printable line");
            refused = true;
            device.close();
            frontEnd.close();
            backEnd.close();
            connect();
        }
        device.noticeFault();
    }

    void poke(int guestAddress, byte[] bytes) throws IOException {
        int start = guestAddress % GUEST_BYTES;
        int length = Math.min(bytes.length, (start < SECOND_REGION ? SECOND_REGION : GUEST_BYTES) - start);
        memory.seek(offsetOf(start));
        memory.write(bytes, 0, length);
        otherMemory.seek(start);
        otherMemory.write(bytes);
    }

    void receive(int limit) {
        for (TransmitQueue queue : worker.transmitQueues()) {
            frames.clear();
            queue.read(frames, limit);
            require(frames.size() <= limit, "no more frames come than were asked for");
            for (int i = 0; i < frames.size(); i++) {
                require(
                        frames.length(i) >= 0 && frames.length(i) <= MAX_FRAME_BYTES + 1,
                        "a frame's length is bounded");
                var frame = new byte[FrameList.HEADER_BYTES + frames.length(i)];
                Memory.copy(frames.frame(i) - FrameList.HEADER_BYTES, frame, 0, frame.length);
                require(!holdsSecret(frame), "a frame holds only the guest's bytes");
                carried = true;
            }
        }
        noticeFault();
    }

    void send(int count, int length) {
        ReceiveQueue queue = worker.receiveQueue();
        frames.clear();
        for (int i = 0; i < count; i++) {
            Memory.fill(frames.nextFrame() - FrameList.HEADER_BYTES, FrameList.HEADER_BYTES, 0);
            Memory.fill(frames.nextFrame(), length % MAX_FRAME_BYTES, i + 1);
            frames.add(length % MAX_FRAME_BYTES);
        }
        var fates = new PortCounter[count];
        if (queue != null) {
            require(queue.write(frames, fates), "no ring is left claimed");
            for (PortCounter fate : fates) {
                require(fate != null, "every frame is counted");
                carried |= fate == PortCounter.TX_PACKETS;
            }
        }
        noticeFault();
    }

    void sleep() {
        worker.prepareToSleep();
        noticeFault();
    }

    void useWhileShrunk(int pages) throws IOException {
        byte[] before = contents();
        memory.setLength(pages % 8 * 0x1000L);
        receive(RING_SIZE);
        send(2, 100);
        sleep();
        memory.seek(0);
        memory.write(before);
    }

    /** Checks the secret, and readies the rig for another input. Returns whether frames crossed and nothing was refused. */
    boolean finish() throws IOException {
        boolean taken = carried && !refused;
        carried = false;
        refused = false;
        device.close();
        byte[] after = memory.length() == 0 ? BLANK : contents();
        memory.setLength(0);
        memory.write(BLANK);
        otherMemory.setLength(0);
        otherMemory.setLength(FILE_BYTES);
        for (int[] gap : gaps()) {
            require(Arrays.equals(after, gap[0], gap[1], BLANK, gap[0], gap[1]), "only the guest's bytes are written");
        }
        return taken;
    }

    private void noticeFault() {
        device.noticeFault();
        require(
                device.fault() == null || (worker.receiveQueue() == null && worker.transmitQueues().length == 0),
                "a fault stops every ring");
    }

    private void connect() throws SystemException {
        frontEnd = new Connection(UnixSockets.connect(address));
        backEnd = new Connection(Objects.requireNonNull(UnixSockets.accept(listener)));
    }

    private byte[] contents() throws IOException {
        var bytes = new byte[FILE_BYTES];
        memory.seek(0);
        memory.readFully(bytes);
        return bytes;
    }

    private static int offsetOf(int guestAddress) {
        return guestAddress + (guestAddress < SECOND_REGION ? GAP : 3 * GAP);
    }

    private static int[][] gaps() {
        return new int[][] {{0, GAP}, {GAP + SECOND_REGION, offsetOf(SECOND_REGION)}, {FILE_BYTES - GAP, FILE_BYTES}};
    }

    private static byte[] blank() {
        var file = new byte[FILE_BYTES];
        for (int[] gap : gaps()) {
            for (int at = gap[0]; at < gap[1]; at++) {
                file[at] = (byte) SECRET.charAt(at % SECRET.length());
            }
        }
        return file;
    }

    /** Looks for the bytes that lie just before a region, and those just after one. */
    private static boolean holdsSecret(byte[] frame) {
        String text = new String(frame, ISO_8859_1);
        return text.contains(SECRET.substring(0, 6)) || text.contains(SECRET.substring(SECRET.length() - 6));
    }

    private static void require(boolean holds, String rule) {
        if (!holds) {
            throw new AssertionError("broken: " + rule);
        }
    }

    @Override
    public void close() {
        frontEnd.close();
        backEnd.close();
        resources.close();
        try (memory;
                otherMemory) {
            memory.setLength(0);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }
}
