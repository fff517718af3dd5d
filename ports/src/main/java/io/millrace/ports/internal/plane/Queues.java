package io.millrace.ports.internal.plane;

import io.millrace.parser.Burst;
import io.millrace.ports.PortQueue;
import java.util.List;

/** One worker's queue on each link, and which of them have something to flush. */
final class Queues {
    /** By link. Ports that share an interface have the same queue. */
    final List<PortQueue> all;

    private final PortQueue[] byLink;
    private final boolean[] written;
    private final int[] unflushed;
    private int unflushedCount;

    Queues(List<Attachment> attachments, int worker) {
        all = attachments.stream().map(each -> each.link().queue(worker)).toList();
        byLink = all.toArray(PortQueue[]::new);
        written = new boolean[byLink.length];
        unflushed = new int[byLink.length];
    }

    PortQueue of(int link) {
        return byLink[link];
    }

    /** The link counts what it cannot send. */
    void send(int link, Burst burst, int index) {
        byLink[link].send(burst, index);
        if (!written[link]) {
            written[link] = true;
            unflushed[unflushedCount++] = link;
        }
    }

    void flush() {
        while (unflushedCount > 0) {
            int link = unflushed[--unflushedCount];
            written[link] = false;
            byLink[link].flush();
        }
    }
}
