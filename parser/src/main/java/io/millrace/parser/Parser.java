package io.millrace.parser;

import io.millrace.parser.internal.Frames;
import java.util.Objects;

/**
 * Finds the headers of a burst's packets, where they lie and without allocating. One thread uses a parser at a time.
 *
 * <pre>{@code
 * parser.parse(burst);
 * for (int i = 0; i < burst.size(); i++) {
 *     Headers headers = parser.headers(i);
 *     if (headers.status() == ParseStatus.OK) {
 *         count(headers.innermost().dstPort());
 *     }
 * }
 * }</pre>
 */
public final class Parser {
    private final Headers[] views = new Headers[Burst.MAX_CAPACITY];
    private int size;

    public Parser() {
        for (int index = 0; index < views.length; index++) {
            views[index] = new Headers();
        }
    }

    /** Parses every packet and changes none. A malformed packet gets a {@link ParseStatus}, never an exception. */
    public void parse(Burst burst) {
        Frames frames = Frames.of(burst);
        int count = frames.size;
        for (int index = 0; index < count; index++) {
            views[index].parse(frames, index);
        }
        for (int index = count; index < size; index++) {
            views[index].detach();
        }
        size = count;
    }

    /**
     * The headers of a packet of the burst last parsed. Each index has its own view, which the next parse reuses.
     *
     * @throws IndexOutOfBoundsException if that burst had no such packet
     */
    public Headers headers(int index) {
        return views[Objects.checkIndex(index, size)];
    }
}
