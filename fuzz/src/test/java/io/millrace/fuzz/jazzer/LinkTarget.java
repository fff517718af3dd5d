package io.millrace.fuzz.jazzer;

import io.millrace.ports.internal.live.offload.VnetHeader;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * A few frames, for what reads them before and after the engine: a dataplane's ARP, neighbour discovery, pings and MTU,
 * and a live port's offloads. An arrival's port is one of {@link LinkRig#LINKS}, or one of the three ways below.
 */
final class LinkTarget implements Target {
    /** From the kernel, after a virtio header. Its packets are then sent. */
    static final int OFFLOADED = LinkRig.LINKS.size();
    /** From the kernel, with no word on its checksums. */
    static final int UNAIDED = OFFLOADED + 1;
    /** To the kernel. */
    static final int SENT = UNAIDED + 1;

    // These switches take the place of those of Arrival that only an engine knows. They lead past the first checks.
    static final int STRETCHED = 2;
    static final int MENDED = 4;

    private final LinkRig rig = new LinkRig();
    private final Offloads offloads = new Offloads();
    private final Runs ethernetRuns = new Runs(true);
    private final Runs ipRuns = new Runs(false);

    LinkTarget() throws IOException {}

    @Override
    public List<byte[]> seeds() {
        return LinkSeeds.all().stream().map(Arrival::join).toList();
    }

    @Override
    public boolean check(byte[] input) {
        boolean taken = false;
        for (Arrival arrival : Arrival.split(input)) {
            taken = take(arrival);
        }
        ethernetRuns.flush();
        ipRuns.flush();
        rig.rest();
        return taken; // the last arrival is what a seed leads up to
    }

    @Override
    public void close() {
        rig.close();
    }

    private boolean take(Arrival arrival) {
        int way = arrival.port() % (SENT + 1);
        byte[] bytes = arrival.packet();
        if (way < OFFLOADED) {
            FencedLink link = rig.link(way);
            return rig.receive(link, repair(arrival, bytes, link.ethernet), arrival.pauseNanos());
        }
        if (way == UNAIDED) {
            return offloads.receiveUnaided(repair(arrival, bytes, true));
        }
        boolean ethernet = !arrival.is(Arrival.BARE_IP);
        Runs runs = ethernet ? ethernetRuns : ipRuns;
        if (way == SENT) {
            return runs.send(repair(arrival, bytes, ethernet));
        }
        byte[] frame = Arrays.copyOfRange(bytes, Math.min(VnetHeader.BYTES, bytes.length), bytes.length);
        List<byte[]> packets =
                offloads.receive(Arrays.copyOf(bytes, VnetHeader.BYTES), repair(arrival, frame, ethernet), ethernet);
        packets.forEach(runs::send);
        return !packets.isEmpty();
    }

    private static byte[] repair(Arrival arrival, byte[] frame, boolean ethernet) {
        Datagram ip = Datagram.in(frame, ethernet);
        if (ip != null && arrival.is(STRETCHED)) {
            ip.stretch();
        }
        if (ip != null && arrival.is(MENDED)) {
            ip.mendChecksums();
        }
        return frame;
    }
}
