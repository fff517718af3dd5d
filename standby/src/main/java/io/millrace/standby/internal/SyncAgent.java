package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.ConnectionSync.Role;
import org.jspecify.annotations.Nullable;

/**
 * One side of a pair. Each cycle it hears the peer, starts or stops forwarding as the {@link Election} says, and then leads or
 * follows. It has no thread, socket or clock of its own, so tests run a pair step by step. For one thread.
 */
public final class SyncAgent implements Channel.Listener, AutoCloseable {
    /** How often changes and a status are sent. */
    private static final long PERIOD_NANOS = MILLISECONDS.toNanos(10);

    /** The most that one cycle moves the timers, so that a pause of this process is not taken for the peer's silence. */
    private static final long MAX_TICK_NANOS = MILLISECONDS.toNanos(50);

    /** Long enough to mend a link. Kept for ever, a copy would let in traffic of connections that ended long ago. */
    private static final long MAX_HOLD_NANOS = DAYS.toNanos(1);

    private final Engine engine;
    private final StateAccess access;
    private final Channel channel;
    private final Clocks clocks;
    private final Hooks hooks;
    private final Faults faults;
    private final Election election;
    private final Publisher publisher;
    private final Offers offers;
    private final LeftOut leftOut;
    private final Follower follower;
    private final Inbox inbox;

    private @Nullable Status peer;
    private boolean awaitsFirstAnswer = true;
    private long lastInStep;
    private long statusDue;
    private boolean hasNews = true;
    private long lastCopyLag;
    private long lastCopyLagAt;
    private long copiesServed;
    private long elapsed;
    private long now;
    private long engineNow;

    /** Until this time a peer that has not been heard may yet be there, with connections that a promotion should wait for. */
    private long listensUntil = Channel.TIMEOUT_NANOS;

    private volatile View view = View.INITIAL;

    /** It takes one of the engine's workers. {@code process} is random. */
    public SyncAgent(Engine engine, Channel channel, long process, Clocks clocks, Hooks hooks, Faults faults) {
        this.engine = engine;
        this.channel = channel;
        this.clocks = clocks;
        this.hooks = hooks;
        this.faults = faults;
        access = StateAccess.of(engine);
        election = new Election(process, clocks.epochMicros());
        publisher = new Publisher(access, channel);
        offers = new Offers(access, channel);
        leftOut = new LeftOut(hooks.log());
        follower = new Follower(engine, access, leftOut, offers, hooks);
        inbox = new Inbox(channel.inbox);
    }

    /** Before the first cycle. */
    public void begin(Role role) {
        elapsed = clocks.elapsed().getAsLong();
        engineNow = clocks.engine().getAsLong();
        election.setPromotion(role.promotion());
        lastInStep = engineNow;
        if (role.forwarding()) {
            election.noteStored(clocks.epochMicros().getAsLong());
            setForwarding(true);
        } else {
            election.noteStored(lastPacketStamp());
        }
        publish();
    }

    public void promote() {
        election.promote();
        hasNews = true;
    }

    /** Forwarding has stopped when it returns. */
    public void demote() {
        election.setPromotion(0);
        if (election.isForwarding()) {
            setForwarding(false);
        }
        hasNews = true;
        publish();
    }

    /** Returns the work done. */
    public int poll() {
        tick();
        try {
            int work = channel.poll(now, this);
            if (peer == null) {
                watchAbsence();
            }
            if (election.isForwarding() != shouldForward()) {
                setForwarding(!election.isForwarding());
            }
            boolean due = now >= statusDue;
            boolean maySend = channel.hasRoom();
            if (hasNews && maySend) {
                sendStatus(); // before any record, which the peer judges by our role
            }
            if (peer != null) {
                work += election.follows(peer) ? follow(peer, maySend) : lead(peer, maySend, due);
            }
            if (due && maySend) {
                sendStatus();
            }
            if (due) {
                statusDue = now + PERIOD_NANOS;
                publish();
            }
            return work;
        } catch (RuntimeException e) {
            faults.note(Fault.INTERNAL, e);
            channel.restart(this);
            return 0;
        }
    }

    /** Whether the peer has yet to hear the last changes, and may still do so. */
    public boolean isDraining() {
        return peer != null
                && publisher.serving() != 0
                && !channel.isQuiet()
                && !publisher.isOfThisRole(peer.applied());
    }

    public boolean isOutranked() {
        return peer != null && election.isPromotedLater(peer);
    }

    /** Any thread may call it. */
    public View view() {
        return view;
    }

    @Override
    public void onMessage() {
        byte kind = channel.inbox.get(0);
        Status status = kind == Status.KIND ? Status.decode(channel.inbox) : null;
        if (status != null) {
            hear(status);
        } else if (peer == null || (kind != Batch.CHANGES && kind != Batch.OFFERS) || !inbox.decode(engineNow)) {
            faults.note(Fault.MALFORMED);
            channel.restart(this); // or the copy would lack what the message should have held
        } else if (kind == Batch.CHANGES && follower.isServedBy(peer)) {
            follower.apply(inbox, engineNow);
        } else if (kind == Batch.OFFERS && !election.follows(peer)) {
            offers.take(inbox, engineNow);
        }
    }

    @Override
    public void onSessionEnd() {
        if (peer != null) {
            hooks.log().accept("the peer is absent");
            // A peer that has just restarted is about to be heard again.
            listensUntil = now + Channel.QUIET_NANOS;
        }
        peer = null;
        hasNews = true;
        publisher.serve(0, now);
        follower.stop(engineNow);
        follower.forgetMarks();
    }

    @Override
    public void close() {
        access.close();
    }

    private void tick() {
        long time = clocks.elapsed().getAsLong();
        now += Math.min(time - elapsed, MAX_TICK_NANOS);
        elapsed = time;
        engineNow = clocks.engine().getAsLong();
        if (election.isForwarding()) {
            lastInStep = engineNow;
        } else {
            access.holdUntil(engineNow);
        }
    }

    private void watchAbsence() {
        if (awaitsFirstAnswer && now >= listensUntil) {
            awaitsFirstAnswer = false;
            hooks.log().accept("the peer has not answered; if it is running, check both addresses and the link");
        }
        if (engineNow - lastInStep > MAX_HOLD_NANOS && access.size() > 0) {
            hooks.log().accept("dropped the connections, which have been out of touch with any traffic for a day");
            access.forgetIf(new ConnectionCursor(), Integer.MAX_VALUE, name -> true);
            election.noteEmpty();
        }
    }

    private void hear(Status status) {
        if (peer == null || peer.forwarding() != status.forwarding()) {
            hooks.log().accept("the peer is " + (status.forwarding() ? "active" : "standing by"));
        }
        awaitsFirstAnswer = false;
        peer = status;
        election.hear(status);
        Publisher.Mark reached = publisher.confirm(status.applied());
        if (reached != null && !election.isForwarding() && publisher.isOfThisRole(reached.number())) {
            offers.noteAllHeard();
        } else if (reached != null) {
            offers.noteHeardUntil(reached.engineTime());
        }
        follower.hear(status, engineNow);
        if (follower.isServedBy(status)) {
            lastCopyLag = status.lagMicros() * 1000;
            lastCopyLagAt = now;
            if (follower.isWhole()) {
                election.noteCopyOf(status);
                lastInStep = engineNow;
            }
        }
    }

    private boolean shouldForward() {
        if (peer == null && now < listensUntil && !election.isForwarding()) {
            return false;
        }
        boolean hasAll = peer != null && follower.isWhole() && follower.isServedBy(peer) && peer.drained();
        return election.shouldForward(peer, channel.isQuiet(), hasAll);
    }

    private void setForwarding(boolean forwarding) {
        if (forwarding) {
            follower.stop(engineNow);
            offers.noteForwarding(engineNow);
        }
        // If a hook throws, nothing below has changed, and the next cycle calls it again.
        (forwarding ? hooks.startForwarding() : hooks.stopForwarding()).run();
        election.setForwarding(forwarding);
        publisher.noteRoleChange();
        hasNews = true;
        statusDue = now;
        if (!forwarding && election.promotion() != 0) {
            hooks.log()
                    .accept(
                            "the peer was promoted later; until this side is demoted, it forwards again if the peer stops");
        }
    }

    private int follow(Status leader, boolean maySend) {
        if (publisher.serving() != 0) {
            publisher.serve(0, now);
        }
        return follower.step(leader, maySend, election.isNewerLine(leader), engineNow);
    }

    private int lead(Status other, boolean maySend, boolean due) {
        follower.stop(engineNow);
        if (other.wants() != publisher.serving() && channel.hasRoom()) {
            publisher.serve(other.wants(), now);
            sendStatus(); // before the copy's first record
            if (other.wants() != 0) {
                copiesServed++;
                announce();
            }
        }
        return publisher.serving() != 0 && maySend && (due || publisher.isBehind())
                ? publisher.step(engineNow, now)
                : 0;
    }

    /** A peer that was out of touch may have forwarded meanwhile, and so drawn the neighbours' traffic to itself. */
    private void announce() {
        if (election.isForwarding()) {
            hooks.announce().run();
        }
    }

    private void sendStatus() {
        boolean forwarding = election.isForwarding();
        var status = new Status(
                election.process,
                election.promotion(),
                election.currentAt(),
                election.origin(),
                forwarding,
                follower.wants(),
                follower.isWhole(),
                follower.applied(),
                publisher.serving(),
                publisher.sentMark(),
                !forwarding && publisher.isOfThisRole(publisher.sentMark()),
                publisher.lagNanos(now) / 1000,
                access.size(),
                engine.maxConnections());
        channel.send(status.encode());
        hasNews = false;
    }

    private void publish() {
        boolean follows = peer != null && election.follows(peer);
        boolean served = peer != null && publisher.serving() != 0 && peer.wants() == publisher.serving();
        view = new View(
                new Role(election.promotion(), election.isForwarding()),
                peer == null ? Peer.ABSENT : peer.forwarding() ? Peer.ACTIVE : Peer.STANDBY,
                follows ? follower.isWhole() : served && peer != null && peer.hasCopy(),
                election.isForwarding() || (follows ? follower.isWhole() : peer != null || now >= listensUntil),
                peer != null && follower.isServedBy(peer) ? lastCopyLag + now - lastCopyLagAt : publisher.lagNanos(now),
                copiesServed + follower.copies(),
                channel.bytesSent(),
                channel.bytesReceived(),
                leftOut.counts());
    }

    /** How fresh the connections are that the engine starts with, as from a store. 0 if it has none. */
    private long lastPacketStamp() {
        var cursor = new ConnectionCursor();
        var saved = new SavedConnection();
        long last = Long.MIN_VALUE;
        while (access.next(cursor, saved) != 0) {
            last = Math.max(last, saved.lastSeen());
        }
        return last == Long.MIN_VALUE ? 0 : clocks.epochMicros().getAsLong() - Math.max(0, engineNow - last) / 1000;
    }
}
