package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.ConnectionSync.Role;
import io.millrace.standby.internal.Channel;
import io.millrace.standby.internal.Clocks;
import io.millrace.standby.internal.Fault;
import io.millrace.standby.internal.Faults;
import io.millrace.standby.internal.Hooks;
import io.millrace.standby.internal.SharedKey;
import io.millrace.standby.internal.Status;
import io.millrace.standby.internal.SyncAgent;
import io.millrace.standby.internal.Transport;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A standby's stream. An input is a mode, and then pieces, each with a length of two bytes. In an odd mode they are frames from
 * someone without the key, and change nothing. In an even one they are messages that the peer seals, and an empty one promotes
 * or demotes; whatever they leave then carries traffic and expires.
 */
final class SyncTarget implements Target {
    private static final long STEP_NANOS = 10_000_000;

    private final List<List<Arrival>> conversations = Conversations.all();
    private final SharedKey key = new SharedKey(new byte[32]);
    private final Rig rig;

    SyncTarget() throws IOException {
        Policy policy = PolicyFile.read(Samples.EVERY_LAYER, "policy");
        rig = new Rig(Samples.engine(policy), 0); // with no worker to spare, so that no status grows its table
    }

    /** What an active side sends of each conversation, as messages and as the frames of another session. */
    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (List<Arrival> conversation : conversations) {
            try (var link = new Link(new Role(1, true), 2)) {
                var following = new Status(7, 0, 0, 0, false, 1, false, 0, 0, 0, false, 0, 0, 256);
                for (Arrival arrival : conversation.subList(0, Math.min(3, conversation.size()))) {
                    rig.process(arrival);
                    link.peer.send(following.encode());
                    link.step();
                    link.step();
                }
                seeds.add(input(0, link.messages));
                seeds.add(input(1, link.frames));
            }
            rig.rest();
        }
        return seeds;
    }

    @Override
    public boolean check(byte[] input) {
        ByteBuffer bytes = ByteBuffer.wrap(input);
        boolean keyless = bytes.hasRemaining() && (bytes.get() & 1) != 0;
        boolean taken;
        try (var link = new Link(Role.STANDBY, 1)) {
            while (bytes.remaining() >= Short.BYTES) {
                var piece = new byte[Math.min(bytes.getChar(), bytes.remaining())];
                bytes.get(piece);
                if (keyless) {
                    link.toAgent.add(piece);
                } else if (piece.length > 0) {
                    link.peer.send(ByteBuffer.wrap(piece));
                } else if (link.agent.view().role().isPromoted()) {
                    link.agent.demote();
                } else {
                    link.agent.promote();
                }
                link.step();
            }
            Checks.same(0L, link.faults.count(Fault.INTERNAL), "the number of internal errors, in " + link.log);
            int open = rig.engine.counters().connectionsOpen();
            if (keyless) {
                Checks.same(0, open, "the number of connections that came without the key");
                Checks.same(Peer.ABSENT, link.agent.view().peer(), "a peer without the key");
            }
            link.log.forEach(Checks::oneLine);
            taken = keyless ? link.faults.count(Fault.STALE) > 0 : open > 0;
        }
        if (rig.engine.counters().connectionsOpen() > 0) {
            conversations.forEach(arrivals -> arrivals.stream().skip(2).limit(2).forEach(rig::process));
            rig.rest();
        }
        return taken;
    }

    @Override
    public void close() {
        rig.close();
    }

    private static byte[] input(int mode, List<byte[]> pieces) {
        var out = new ByteArrayOutputStream();
        out.write(mode);
        for (byte[] piece : pieces) {
            out.write(piece.length >> 8);
            out.write(piece.length);
            out.writeBytes(piece);
        }
        return out.toByteArray();
    }

    /** An agent on the rig's engine, in a session with a bare channel. It records what the agent sends. */
    private final class Link implements Channel.Listener, AutoCloseable {
        final Queue<byte[]> toAgent = new ArrayDeque<>();
        final List<byte[]> messages = new ArrayList<>();
        final List<byte[]> frames = new ArrayList<>();
        final List<String> log = new ArrayList<>();
        final Faults faults = new Faults(log::add);
        final SyncAgent agent;
        final Channel peer;

        private long elapsed;

        Link(Role role, long seed) {
            var random = new SplittableRandom(seed);
            Queue<byte[]> toPeer = new ArrayDeque<>();
            peer = new Channel(new Pipe(toPeer, toAgent, frame -> {}), key, random, new Faults(line -> {}));
            agent = new SyncAgent(
                    rig.engine,
                    new Channel(new Pipe(toAgent, toPeer, frames::add), key, random, faults),
                    seed,
                    new Clocks(() -> rig.now, () -> elapsed, () -> elapsed / 1000),
                    new Hooks(() -> {}, () -> {}, () -> {}, () -> CompletableFuture.completedFuture(null), log::add),
                    faults);
            agent.begin(role);
            while (!peer.hasRoom()) {
                step();
            }
        }

        void step() {
            elapsed += STEP_NANOS;
            agent.poll();
            peer.poll(elapsed, this);
        }

        @Override
        public void onMessage() {
            messages.add(Arrays.copyOf(peer.inbox.array(), peer.inbox.limit()));
        }

        @Override
        public void onSessionEnd() {}

        @Override
        public void close() {
            agent.close();
        }
    }

    private record Pipe(Queue<byte[]> in, Queue<byte[]> out, Consumer<byte[]> recorder) implements Transport {
        @Override
        public boolean offer(ByteBuffer frame) {
            var bytes = new byte[frame.limit()];
            frame.get(0, bytes);
            recorder.accept(bytes);
            return out.add(bytes);
        }

        @Override
        public int poll(Consumer<ByteBuffer> frames) {
            int count = in.size();
            for (int i = 0; i < count; i++) {
                frames.accept(ByteBuffer.wrap(in.remove()));
            }
            return count;
        }

        @Override
        public void reconnect() {}
    }
}
