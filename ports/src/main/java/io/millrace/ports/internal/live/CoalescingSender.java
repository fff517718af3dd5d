package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.offload.Coalescer;

/** Sends a run of one flow's packets as one offloaded frame, and other packets the plain way, all in order. */
final class CoalescingSender implements Sender {
    private final Sender plain;
    private final int maxPlainBytes;
    private final OffloadSender writer;
    private final Coalescer run;
    private final Counts counts;

    /** A single packet longer than {@code maxPlainBytes} is also sent through {@code writer}. */
    CoalescingSender(Sender plain, int maxPlainBytes, OffloadSender writer, Link link, Counts counts) {
        this.plain = plain;
        this.maxPlainBytes = maxPlainBytes;
        this.writer = writer;
        this.counts = counts;
        run = new Coalescer(writer.frame(), link == Link.ETHERNET, writer.segmentsUdp());
    }

    @Override
    public boolean send(long packet, int length) {
        if (run.append(packet, length)) {
            return true;
        }
        endRun();
        return run.start(packet, length) || sendAlone(packet, length);
    }

    @Override
    public void flush() {
        endRun();
        plain.flush();
    }

    @Override
    public boolean hasBacklog() {
        return plain.hasBacklog();
    }

    private void endRun() {
        int segments = run.segments();
        if (segments == 1) {
            sendAlone(writer.frame(), run.length());
        } else if (segments > 1) {
            keepOrder();
            run.seal(writer.vnetHeader());
            if (writer.write(run.length(), segments, run.wireBytes())) {
                counts.add(PortCounter.TX_COALESCED, segments);
            }
        }
        run.clear();
    }

    private boolean sendAlone(long packet, int length) {
        if (length <= maxPlainBytes) {
            return plain.send(packet, length);
        }
        keepOrder();
        return writer.send(packet, length);
    }

    /** One sender keeps its own order, and a needless flush would interrupt a guest. */
    private void keepOrder() {
        if (plain != writer) {
            plain.flush();
        }
    }
}
