package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Makes sessions out of a {@link Transport}. Within one, messages are secret, come from a holder of the key, and arrive once
 * and in order; if one is missing, the session ends.
 *
 * <p>Both sides do the same. Each sends {@linkplain Hello hellos} until it hears its own nonce echoed. A nonce serves one session,
 * so nothing that was recorded opens in a later one.
 */
public final class Channel {
    /** Hears what arrives. */
    public interface Listener {
        /** The message is in {@link #inbox}, up to its limit. */
        void onMessage();

        void onSessionEnd();
    }

    static final int MAGIC = 'M' << 24 | 'R' << 16 | 'S' << 8 | 'Y';
    static final int PREFIX_BYTES = Integer.BYTES + 1;

    /** The formats that this release speaks. A later one keeps this one's newest, so that a pair upgrades a side at a time. */
    static final int OLDEST_FORMAT = 1;

    static final int NEWEST_FORMAT = 1;

    static final int MAX_MESSAGE_BYTES = 96 * 1024;
    static final int MAX_FRAME_BYTES = MAX_MESSAGE_BYTES + Sealer.OVERHEAD_BYTES;

    /** A peer that has been silent for this long may be dead. It has missed 25 statuses. */
    static final long QUIET_NANOS = MILLISECONDS.toNanos(250);

    /** Silence that ends a session. It is longer than a collector's pause, since a new session copies everything again. */
    static final long TIMEOUT_NANOS = SECONDS.toNanos(2);

    private static final long HELLO_NANOS = MILLISECONDS.toNanos(50);

    private static final class Session {
        final Sealer out;
        final Sealer in;
        long sent;
        long received;

        Session(Sealer out, Sealer in) {
            this.out = out;
            this.in = in;
        }
    }

    public final ByteBuffer inbox = ByteBuffer.allocate(MAX_MESSAGE_BYTES);

    private final Transport transport;
    private final SharedKey key;
    private final RandomGenerator random;
    private final Faults faults;
    private final ByteBuffer sealed = ByteBuffer.allocate(MAX_FRAME_BYTES);

    /** Frames that the transport had no room for. Senders stop while there are any, so they are few. */
    private final ArrayDeque<ByteBuffer> backlog = new ArrayDeque<>();

    private final byte[] nonce = new byte[Hello.NONCE_BYTES];
    private byte[] peerNonce = new byte[Hello.NONCE_BYTES];
    private @Nullable Session session;
    private long now;
    private long heardAt;
    private long helloDue;
    private long bytesSent;
    private long bytesReceived;

    /** Its time, which {@link #poll} is given, starts at 0. */
    public Channel(Transport transport, SharedKey key, RandomGenerator random, Faults faults) {
        this.transport = transport;
        this.key = key;
        this.random = random;
        this.faults = faults;
        random.nextBytes(nonce);
    }

    /** Returns the work done. */
    public int poll(long nowNanos, Listener listener) {
        now = nowNanos;
        while (!backlog.isEmpty() && transport.offer(backlog.element())) {
            backlog.remove();
        }
        Consumer<ByteBuffer> frames = frame -> onFrame(frame, listener);
        int work = transport.poll(frames);
        if (now - heardAt > TIMEOUT_NANOS) {
            restart(listener);
        }
        if (session == null && now >= helloDue) {
            transport.offer(hello());
        }
        return work;
    }

    /** Whether there is a session, and the peer is taking what is sent. */
    public boolean hasRoom() {
        return session != null && backlog.isEmpty();
    }

    /** The message starts at its array's first byte, and ends at its limit. Without a session it is dropped. */
    public void send(ByteBuffer message) {
        if (session != null) {
            sendFrame(session.out.seal(session.sent++, message, sealed));
        }
    }

    /** Ends any session. The transport starts afresh too, in case it is what has stuck. */
    void restart(Listener listener) {
        heardAt = now;
        backlog.clear();
        if (session != null) {
            session = null;
            random.nextBytes(nonce);
            listener.onSessionEnd();
        }
        transport.reconnect();
    }

    boolean isQuiet() {
        return now - heardAt > QUIET_NANOS;
    }

    long bytesSent() {
        return bytesSent;
    }

    long bytesReceived() {
        return bytesReceived;
    }

    private void onFrame(ByteBuffer frame, Listener listener) {
        if (frame.limit() < PREFIX_BYTES || frame.limit() > MAX_FRAME_BYTES || frame.getInt(0) != MAGIC) {
            faults.note(Fault.FOREIGN);
            return;
        }
        switch (frame.get(Integer.BYTES)) {
            case Hello.KIND -> onHello(frame, listener);
            case Sealer.KIND -> onSealed(frame, listener);
            default -> faults.note(Fault.FOREIGN);
        }
    }

    private void onHello(ByteBuffer frame, Listener listener) {
        Hello hello = frame.limit() < Hello.BYTES ? null : Hello.verify(frame, key);
        if (hello == null) {
            faults.note(frame.limit() < Hello.BYTES ? Fault.CUT : Fault.WRONG_KEY);
        } else if (Arrays.equals(hello.nonce(), nonce)) {
            faults.note(Fault.OWN);
        } else if (hello.oldestFormat() > NEWEST_FORMAT || hello.newestFormat() < OLDEST_FORMAT) {
            faults.note(
                    Fault.FORMAT,
                    "it speaks %d to %d, and this side %d to %d"
                            .formatted(hello.oldestFormat(), hello.newestFormat(), OLDEST_FORMAT, NEWEST_FORMAT));
        } else if (session == null) {
            answer(hello);
        } else if (isQuiet() && !Arrays.equals(hello.nonce(), peerNonce)) {
            restart(listener); // the peer has restarted; while the session is heard, such a hello is a recording
        }
    }

    private void answer(Hello hello) {
        if (!Arrays.equals(hello.nonce(), peerNonce)) {
            peerNonce = hello.nonce();
            helloDue = now;
        }
        if (Arrays.equals(hello.echo(), nonce)) {
            int format = Math.min(hello.newestFormat(), NEWEST_FORMAT);
            session = new Session(new Sealer(key, format, nonce, peerNonce), new Sealer(key, format, peerNonce, nonce));
            heardAt = now;
            sendFrame(hello()); // so that the peer has its echo before our first message
        }
    }

    private void onSealed(ByteBuffer frame, Listener listener) {
        if (frame.limit() <= Sealer.OVERHEAD_BYTES) {
            faults.note(Fault.CUT);
        } else if (session == null || !session.in.isSessionOf(frame)) {
            faults.note(Fault.STALE);
        } else if (!session.in.open(frame, inbox)) {
            faults.note(Fault.FORGED);
        } else if (Sealer.sequenceOf(frame) < session.received) {
            faults.note(Fault.REPLAYED);
        } else if (Sealer.sequenceOf(frame) > session.received) {
            faults.note(Fault.GAP);
            restart(listener);
        } else {
            session.received++;
            heardAt = now;
            bytesReceived += frame.limit();
            listener.onMessage();
        }
    }

    private ByteBuffer hello() {
        helloDue = now + HELLO_NANOS;
        return new Hello(OLDEST_FORMAT, NEWEST_FORMAT, nonce, peerNonce).sign(key);
    }

    private void sendFrame(ByteBuffer frame) {
        bytesSent += frame.limit();
        if (!backlog.isEmpty() || !transport.offer(frame)) {
            backlog.add(ByteBuffer.allocate(frame.limit()).put(frame).flip());
        }
    }
}
