package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.vhost.WorkerRings;

/** Sends to a guest, and joins TCP segments while the guest's driver takes them so. */
final class VhostSender implements Sender {
    private final WorkerRings rings;
    private final VhostWriter plain;
    private final CoalescingSender coalescing;

    VhostSender(WorkerRings rings, Counts counts, Resources owner) throws SystemException {
        this.rings = rings;
        plain = new VhostWriter(rings, counts, owner);
        coalescing = new CoalescingSender(plain, Integer.MAX_VALUE, plain, Link.ETHERNET, counts);
    }

    @Override
    public boolean send(long packet, int length) {
        return rings.takesOffloadedTcp() ? coalescing.send(packet, length) : plain.send(packet, length);
    }

    @Override
    public void flush() {
        coalescing.flush();
    }

    @Override
    public boolean hasBacklog() {
        return plain.hasBacklog();
    }
}
