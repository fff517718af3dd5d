package io.millrace.standby.internal;

import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.StateAccess;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Takes a side through following its peer: it makes room, offers what the peer may lack, and then keeps a copy. */
final class Follower {
    private final Engine engine;
    private final StateAccess access;
    private final Replica replica;
    private final Offers offers;
    private final Hooks hooks;
    private @Nullable CompletableFuture<?> preparation;
    private long applied;
    private long copies;

    /** The largest table that the system has refused. */
    private int refusedSize;

    Follower(Engine engine, StateAccess access, LeftOut leftOut, Offers offers, Hooks hooks) {
        this.engine = engine;
        this.access = access;
        this.offers = offers;
        this.hooks = hooks;
        replica = new Replica(engine, access, leftOut);
    }

    /** Returns the work done. It sends only if {@code maySend}. */
    int step(Status peer, boolean maySend, boolean peerLacksAll, long engineNow) {
        growFor(peer);
        if (wants() != 0 && replica.isOutdated()) {
            stop(engineNow);
        }
        if (wants() != 0) {
            int work = replica.step(engineNow);
            if (replica.isWhole()) {
                offers.noteAllHeard();
            }
            return work;
        }
        if (!maySend || access.isGrowing()) {
            return 0;
        }
        if (preparation == null) {
            preparation =
                    offers.step(engineNow, peerLacksAll) ? hooks.beforeCopy().get() : null;
            return 1;
        }
        if (preparation.isDone()) {
            replica.begin();
            copies++;
        }
        return 0;
    }

    void stop(long engineNow) {
        offers.rewind();
        preparation = null;
        if (wants() != 0) {
            replica.end(engineNow);
        }
    }

    /** Records between this status and the next belong to the copy that it says it serves. */
    boolean isServedBy(Status peer) {
        return wants() != 0 && peer.serving() == wants();
    }

    void hear(Status peer, long engineNow) {
        if (isServedBy(peer) && peer.mark() != 0 && peer.mark() != applied) {
            applied = peer.mark();
            replica.reachMark(engineNow);
        }
    }

    void apply(Inbox inbox, long engineNow) {
        replica.apply(inbox, engineNow);
    }

    /** Another process numbers its marks from the start. */
    void forgetMarks() {
        applied = 0;
    }

    long wants() {
        return replica.wants();
    }

    boolean isWhole() {
        return replica.isWhole();
    }

    long applied() {
        return applied;
    }

    long copies() {
        return copies;
    }

    /** Only once the peer's connections nearly fill this table, since its size may have been chosen to save memory. */
    private void growFor(Status peer) {
        int size = engine.maxConnections();
        int wanted = peer.maxConnections();
        if (wanted > Math.max(size, refusedSize) && peer.connections() > size - size / 8) {
            try {
                engine.grow(wanted);
                hooks.log().accept("the table has grown from %d connections to the peer's %d".formatted(size, wanted));
            } catch (IllegalStateException | IllegalArgumentException e) {
                refusedSize = wanted;
                hooks.log()
                        .accept("the table cannot grow to the peer's %d connections: %s"
                                .formatted(wanted, e.getMessage()));
            }
        }
    }
}
