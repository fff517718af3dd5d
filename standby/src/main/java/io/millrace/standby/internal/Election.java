package io.millrace.standby.internal;

import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides, from this side's promotion and the peer's status, whether this side forwards and whose connections are the
 * pair's. Both sides apply the same rules to the same values, and so agree. Nothing here promotes a side by itself.
 */
final class Election {
    final long process;

    private final LongSupplier epochMicros;
    private long lastStamp;
    private long promotion;
    private long currentAt;
    private boolean forwarding;

    /** See {@link Status#origin}. */
    private long origin;

    /** A stamp by which this side's connections, or those that they descend from, had begun; or 0 if it has had none. */
    private long begunBy;

    Election(long process, LongSupplier epochMicros) {
        this.process = process;
        this.epochMicros = epochMicros;
    }

    /** Stamps follow what has been heard, so that the order of a switch does not depend on the two dates. */
    void hear(Status peer) {
        lastStamp = Math.max(lastStamp, Math.max(peer.promotion(), peer.currentAt()));
    }

    void promote() {
        promotion = stamp();
    }

    /** Takes on an earlier promotion, or with 0 none. */
    void setPromotion(long stamp) {
        promotion = stamp;
        lastStamp = Math.max(lastStamp, stamp);
    }

    /** This side starts with connections that were the pair's at a stamp, as from a store. */
    void noteStored(long stamp) {
        currentAt = begunBy = stamp;
    }

    /** This side has the peer's connections. A copy counts for less than its original. */
    void noteCopyOf(Status peer) {
        currentAt = Math.max(0, peer.currentAt() - 1);
        origin = peer.origin();
        begunBy = origin != 0 ? origin : peer.currentAt();
    }

    /** This side has dropped all that it had. */
    void noteEmpty() {
        currentAt = origin = begunBy = 0;
    }

    void setForwarding(boolean now) {
        forwarding = now;
        currentAt = stamp();
        if (begunBy == 0) {
            origin = begunBy = currentAt;
        }
    }

    /** Whether the peer began from an empty table after this side had its connections, and so has never had them. */
    boolean isNewerLine(Status peer) {
        return begunBy != 0 && peer.origin() > begunBy;
    }

    long origin() {
        return origin;
    }

    /**
     * A promoted side waits for a peer that forwards to hand over, and that peer goes on until this side has its connections.
     * So an orderly switch loses none, and never has both forwarding.
     *
     * @param peer null if it is absent
     * @param quiet whether the peer may have died since that status
     * @param hasAll whether this side has all that a stopped peer had
     */
    boolean shouldForward(@Nullable Status peer, boolean quiet, boolean hasAll) {
        if (promotion == 0 || peer == null) {
            return promotion != 0;
        }
        if (isPromotedLater(peer)) {
            return forwarding && !peer.forwarding() && !peer.hasCopy();
        }
        return forwarding || quiet || (!peer.forwarding() && (hasAll || !follows(peer)));
    }

    /** The side that forwards leads. If neither does, the one with the fresher connections. */
    boolean follows(Status peer) {
        return !forwarding && (peer.forwarding() || peer.currentAt() > currentAt);
    }

    boolean isPromotedLater(Status peer) {
        return peer.promotion() > promotion || (peer.promotion() == promotion && peer.process() > process);
    }

    long promotion() {
        return promotion;
    }

    boolean isForwarding() {
        return forwarding;
    }

    long currentAt() {
        if (forwarding) {
            currentAt = stamp();
        }
        return currentAt;
    }

    private long stamp() {
        lastStamp = Math.max(lastStamp + 1, epochMicros.getAsLong());
        return lastStamp;
    }
}
