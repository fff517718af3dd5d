package io.millrace.cli.replay;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over one capture, which corrects timestamps that are far in the future. If believed, such a frame would
 * expire every connection, and delay the rest of its file behind the other inputs. So after a long gap the cursor reads
 * ahead, and if a later frame continues from before the gap, the suspect frame gets the previous frame's time.
 */
final class Input {
    /** The most headroom that a burst may ask for when it takes these frames. */
    static final int MAX_HEADROOM = 512;

    private static final int LOOK_AHEAD = 64;
    private static final long GAP_NANOS = 60_000_000_000L;
    private static final long NO_TIME = Long.MIN_VALUE / 2;

    /** A copy of a frame, made while reading ahead. Its packet, if it has one, follows the headroom. */
    @SuppressWarnings("ArrayRecordComponent")
    private record BufferedFrame(long stampNanos, byte @Nullable [] bytes, Link link, int wireLength) {}

    final int order;
    final String port;
    final CaptureReader capture;

    private final ArrayDeque<BufferedFrame> ahead = new ArrayDeque<>();
    private final Burst copier = new Burst(1);

    /** The current frame if it is a buffered copy, or null if the reader is positioned on it. */
    private @Nullable BufferedFrame buffered;

    private @Nullable CaptureException failureAhead;
    private boolean ended;
    private long timeNanos = NO_TIME;

    Input(int order, String port, CaptureReader capture) {
        this.order = order;
        this.port = port;
        this.capture = capture;
    }

    boolean next() throws CaptureException {
        buffered = ahead.poll();
        if (buffered == null && failureAhead != null) {
            throw failureAhead;
        }
        if (buffered == null && (ended || !capture.next())) {
            return false;
        }
        timeNanos = stampNanos() - timeNanos > GAP_NANOS ? checkedTime(stampNanos()) : stampNanos();
        return true;
    }

    /** The frame's arrival time, after correction. */
    long timeNanos() {
        return timeNanos;
    }

    /** The frame's timestamp in the capture. */
    long stampNanos() {
        return buffered != null ? buffered.stampNanos : capture.timeNanos();
    }

    boolean hasPacket() {
        return buffered != null ? buffered.bytes != null : capture.hasPacket();
    }

    void addTo(Burst burst) throws CaptureException {
        if (buffered == null || buffered.bytes == null) {
            capture.addTo(burst);
            return;
        }
        int index = burst.link(buffered.link)
                .add(buffered.bytes.clone(), MAX_HEADROOM, buffered.bytes.length - MAX_HEADROOM);
        burst.setTime(index, timeNanos);
        burst.setWireLength(index, buffered.wireLength);
    }

    private long checkedTime(long stamp) throws CaptureException {
        buffered = buffered != null ? buffered : copyFrame();
        readAhead();
        long[] earlier = ahead.stream()
                .mapToLong(BufferedFrame::stampNanos)
                .filter(later -> stamp - later > GAP_NANOS && timeNanos - later <= GAP_NANOS)
                .toArray();
        if (timeNanos != NO_TIME) {
            return earlier.length > 0 ? timeNanos : stamp;
        }
        // A first frame has none before it, so the majority decides.
        return 2 * earlier.length > ahead.size() + 1 ? earlier[0] : stamp;
    }

    private void readAhead() {
        try {
            while (!ended && ahead.size() < LOOK_AHEAD) {
                ended = !capture.next();
                if (!ended) {
                    ahead.add(copyFrame());
                }
            }
        } catch (CaptureException e) {
            ended = true;
            failureAhead = e; // the frames before it are whole, and come first
        }
    }

    private BufferedFrame copyFrame() throws CaptureException {
        if (!capture.hasPacket()) {
            return new BufferedFrame(capture.timeNanos(), null, Link.IP, 0);
        }
        capture.addTo(copier.clear());
        byte[] bytes = new byte[MAX_HEADROOM + copier.length(0)];
        System.arraycopy(copier.toArray(0), 0, bytes, MAX_HEADROOM, copier.length(0));
        return new BufferedFrame(capture.timeNanos(), bytes, copier.linkOf(0), copier.wireLength(0));
    }
}
