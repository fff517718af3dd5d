package io.millrace.fuzz.jazzer;

import static io.millrace.fuzz.jazzer.Checks.holds;

import io.millrace.hash.internal.Scratch;
import io.millrace.ports.internal.live.offload.Coalescer;
import io.millrace.ports.internal.live.offload.VnetHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Joins packets from behind the {@link Fence}, as a live port does on sending them, and cuts each run back. */
final class Runs {
    private final Scratch frame = new Scratch(Coalescer.MAX_FRAME_BYTES);
    private final Scratch header = new Scratch(VnetHeader.BYTES);
    private final Offloads offloads = new Offloads();
    private final List<byte[]> members = new ArrayList<>();
    private final boolean ethernet;
    private final Coalescer run;

    Runs(boolean ethernet) {
        this.ethernet = ethernet;
        run = new Coalescer(frame.address, ethernet, true);
    }

    /** Returns whether the packet joined those before it. */
    boolean send(byte[] packet) {
        boolean fits = run.segments() > 0 && run.length() + packet.length <= Fence.MAX_PACKET_BYTES;
        boolean joined = fits && run.append(Fence.place(packet, 0, 0x45), packet.length);
        Fence.requireIntact();
        if (!joined) {
            flush();
        }
        if (joined || run.start(Fence.place(packet, 0, 0x45), packet.length)) {
            members.add(packet);
        }
        Fence.requireIntact();
        return joined;
    }

    void flush() {
        holds(run.segments() == members.size(), "a run counts its packets");
        if (members.size() == 1) {
            holds(Arrays.equals(members.get(0), Offloads.read(frame.address, run.length())), "a run of one is as sent");
        } else if (members.size() > 1) {
            holds(
                    run.wireBytes()
                            == members.stream().mapToInt(each -> each.length).sum(),
                    "a run counts its bytes");
            run.seal(header.address);
            requireMembers(offloads.receive(
                    Offloads.read(header.address, VnetHeader.BYTES),
                    Offloads.read(frame.address, run.length()),
                    ethernet));
        }
        members.clear();
        run.clear();
    }

    private void requireMembers(List<byte[]> segments) {
        holds(segments.size() == members.size(), "a run is cut into as many packets as it joined");
        for (int index = 0; index < segments.size(); index++) {
            Datagram sent = Datagram.in(members.get(index).clone(), ethernet);
            holds(sent.hasRightHeaderChecksum() && sent.hasRightTransportChecksum(), "no corrupt packet is joined");
            sent.mendChecksums(); // a checksum of zero has two forms
            holds(Arrays.equals(sent.bytes, segments.get(index)), "a run is cut into the packets that it joined");
        }
    }
}
