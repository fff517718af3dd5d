package io.millrace.cli.replay;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over one capture, which sees through a timestamp that is far in the future. Taken at its word, that frame would expire
 * every connection, and hold the rest of its file back behind the other inputs. So after a long gap the next frame is read too,
 * and if that is much earlier, the late one takes the time of the frame before it.
 */
final class Input {
    /** What a burst that takes these frames may have. */
    static final int MAX_HEADROOM = 512;

    private static final long GAP_NANOS = 60_000_000_000L;
    private static final long NO_TIME = Long.MIN_VALUE / 2;

    /** A frame that the reader has gone past. Its packet, if it has one, follows the headroom. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Kept(long stampNanos, byte @Nullable [] bytes, Link link, int wireLength) {}

    final int order;
    final String port;
    final CaptureReader capture;

    private @Nullable Kept kept;
    private boolean hasFollower;
    private @Nullable CaptureException followerFailure;
    private long timeNanos = NO_TIME;

    Input(int order, String port, CaptureReader capture) {
        this.order = order;
        this.port = port;
        this.capture = capture;
    }

    boolean next() throws CaptureException {
        if (followerFailure != null) {
            throw followerFailure;
        }
        boolean found = kept != null ? hasFollower : capture.next();
        kept = null;
        if (found) {
            timeNanos = capture.timeNanos() - timeNanos > GAP_NANOS ? checkedTime() : capture.timeNanos();
        }
        return found;
    }

    /** When the frame is taken to have come. */
    long timeNanos() {
        return timeNanos;
    }

    /** When the capture says that it came. */
    long stampNanos() {
        return kept != null ? kept.stampNanos : capture.timeNanos();
    }

    boolean hasPacket() {
        return kept != null ? kept.bytes != null : capture.hasPacket();
    }

    void addTo(Burst burst) throws CaptureException {
        if (kept == null || kept.bytes == null) {
            capture.addTo(burst);
            return;
        }
        int index = burst.link(kept.link).add(kept.bytes.clone(), MAX_HEADROOM, kept.bytes.length - MAX_HEADROOM);
        burst.setTime(index, timeNanos);
        burst.setWireLength(index, kept.wireLength);
    }

    private long checkedTime() throws CaptureException {
        long stamp = capture.timeNanos();
        kept = keep();
        try {
            hasFollower = capture.next();
        } catch (CaptureException e) {
            hasFollower = false;
            followerFailure = e; // the kept frame is whole, and comes first
        }
        long following = hasFollower ? capture.timeNanos() : stamp;
        if (stamp - following <= GAP_NANOS || timeNanos - following > GAP_NANOS) {
            return stamp;
        }
        return timeNanos == NO_TIME ? following : timeNanos;
    }

    private Kept keep() throws CaptureException {
        if (!capture.hasPacket()) {
            return new Kept(capture.timeNanos(), null, Link.IP, 0);
        }
        Burst one = new Burst(1);
        capture.addTo(one);
        byte[] bytes = new byte[MAX_HEADROOM + one.length(0)];
        System.arraycopy(one.toArray(0), 0, bytes, MAX_HEADROOM, one.length(0));
        return new Kept(capture.timeNanos(), bytes, one.linkOf(0), one.wireLength(0));
    }
}
