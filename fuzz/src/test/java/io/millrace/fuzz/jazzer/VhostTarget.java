package io.millrace.fuzz.jazzer;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.vhost.Request;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What a vhost-user front end and its guest may do, as a list of steps. Each is a byte, and then its arguments. */
final class VhostTarget implements Target {
    /** A sound set-up. Its byte chooses the features. */
    private static final int START = 0;
    /** A request, its flags, a byte that chooses descriptors, and a payload. */
    private static final int MESSAGE = 1;
    /** An address, and bytes to write there. */
    private static final int POKE = 2;
    /** The most frames to take. */
    private static final int RECEIVE = 3;
    /** How many frames, and their length. */
    private static final int SEND = 4;

    private static final int SLEEP = 5;
    /** How many pages the memory keeps while the rings are used once. */
    private static final int SHRINK = 6;

    private static final int MAX_STEPS = 64;
    private static final int NEXT = 1;
    private static final int WRITE = 2;
    private static final int INDIRECT = 4;

    private final VhostRig rig;

    VhostTarget(Path folder) throws IOException {
        try {
            rig = new VhostRig(folder);
        } catch (SystemException e) {
            throw new IOException(e);
        }
    }

    @Override
    public boolean check(byte[] input) throws IOException {
        ByteBuffer steps = ByteBuffer.wrap(input).order(LITTLE_ENDIAN);
        try {
            for (int i = 0; i < MAX_STEPS && steps.hasRemaining(); i++) {
                take(steps);
            }
        } catch (BufferUnderflowException cutShort) {
            // The steps before this one still count.
        } catch (SystemException e) {
            throw new IOException(e);
        }
        return rig.finish();
    }

    private void take(ByteBuffer steps) throws IOException, SystemException {
        switch (u8(steps) % (SHRINK + 1)) {
            case START -> rig.start(u8(steps));
            case MESSAGE -> rig.tell(u8(steps), u8(steps), u8(steps), bytes(steps));
            case POKE -> rig.poke(steps.getChar(), bytes(steps));
            case RECEIVE -> rig.receive(u8(steps));
            case SEND -> rig.send(u8(steps) % 16, steps.getChar());
            case SLEEP -> rig.sleep();
            default -> rig.useWhileShrunk(u8(steps));
        }
    }

    private static int u8(ByteBuffer steps) {
        return steps.get() & 0xff;
    }

    private static byte[] bytes(ByteBuffer steps) {
        var bytes = new byte[u8(steps)];
        steps.get(bytes);
        return bytes;
    }

    @Override
    public List<byte[]> seeds() {
        var seeds = new ArrayList<byte[]>();
        int acrossRegions = VhostRig.SECOND_REGION - 40;
        for (int features = 0; features < 4; features++) {
            seeds.add(new Seed(features)
                    .descriptor(VhostRig.ring(1), 0x1000, 5, NEXT, 1)
                    .descriptor(VhostRig.ring(1) + 16, acrossRegions, 100, 0, 0)
                    .offer(1, 0)
                    .step(SLEEP, RECEIVE, 8, SHRINK, 1)
                    .bytes());
            seeds.add(new Seed(features)
                    .descriptor(VhostRig.ring(0), acrossRegions, 100, WRITE, 0)
                    .descriptor(VhostRig.ring(0) + 16, 0x800, 32, INDIRECT, 0)
                    .descriptor(0x800, 0x1000, 60, WRITE | NEXT, 1)
                    .descriptor(0x810, 0x2000, 900, WRITE, 0)
                    .offer(0, 0, 1)
                    .step(SEND, 1, 200, 0, SEND, 2, 60, 0)
                    .bytes());
        }
        for (Request request : Request.values()) {
            var seed = new Seed(1)
                    .descriptor(VhostRig.ring(1), 0x1000, 100, 0, 0)
                    .offer(1, 0)
                    .step(RECEIVE, 1);
            long[] payload = switch (request) {
                case SET_MEM_TABLE -> new long[] {1, 0, 0x2000, 0, 0x100};
                case SET_VRING_ADDR -> new long[] {1, 0x400, 0x500, 0x600, 0};
                case SET_FEATURES, SET_PROTOCOL_FEATURES, SET_VRING_KICK, SET_VRING_CALL, SET_VRING_ERR ->
                    new long[] {1};
                case NET_SET_MTU -> new long[] {9000};
                default -> new long[] {4L << 32 | 1};
            };
            seeds.add(seed.message(request, payload)
                    .step(RECEIVE, 1, SEND, 1, 60, 0)
                    .bytes());
        }
        return seeds;
    }

    @Override
    public void close() {
        rig.close();
    }

    private static final class Seed {
        private final ByteArrayOutputStream steps = new ByteArrayOutputStream();

        Seed(int features) {
            step(START, features);
        }

        Seed step(int... values) {
            for (int value : values) {
                steps.write(value);
            }
            return this;
        }

        Seed descriptor(int at, long address, long length, long flags, long next) {
            return step(POKE, at, at >> 8).words(address, length | flags << 32 | next << 48);
        }

        Seed offer(int ring, int... heads) {
            int at = VhostRig.ring(ring) + VhostRig.AVAILABLE;
            step(POKE, at, at >> 8, 4 + 2 * heads.length, 0, 0, heads.length, 0);
            for (int head : heads) {
                step(head, 0);
            }
            return this;
        }

        Seed message(Request request, long... payload) {
            int fds = request == Request.SET_MEM_TABLE ? VhostRig.ONE_FILE : VhostRig.ONE_EVENTFD;
            return step(MESSAGE, request.code, 9, fds).words(payload);
        }

        private Seed words(long... words) {
            step(words.length * Long.BYTES);
            steps.writeBytes(VhostRig.bytesOf(words));
            return this;
        }

        byte[] bytes() {
            return steps.toByteArray();
        }
    }
}
