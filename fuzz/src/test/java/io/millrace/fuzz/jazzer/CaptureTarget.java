package io.millrace.fuzz.jazzer;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import io.millrace.ports.CaptureWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;

/**
 * A capture gives frames, and then its end or one line. It gives the same from a file as from a stream, and its frames
 * are the same once written and read again.
 */
final class CaptureTarget implements Target {
    private static final int[] LINK_TYPES = {0, 1, 101, 113, 276};
    private static final int SAMPLE_FRAMES = 4;

    private final Burst burst = new Burst(1);
    private final Path file;

    private record Packet(Link link, long timeNanos, int wireLength, ByteBuffer bytes) {}

    private record Outcome(List<Packet> packets, String fault) {}

    private interface Opener {
        CaptureReader open() throws CaptureException;
    }

    CaptureTarget(Path folder) {
        file = folder.resolve("capture");
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        List<Packet> office = stream(Files.readAllBytes(Samples.ROOT.resolve("samples/office.pcap"))).packets;
        byte[] pcap = written(office.subList(0, SAMPLE_FRAMES), Link.ETHERNET);
        List<byte[]> seeds = new ArrayList<>(List.of(pcap, gzip(pcap), gzip(pcapng(ByteOrder.BIG_ENDIAN, 1))));
        for (int linkType : LINK_TYPES) {
            seeds.add(pcapng(ByteOrder.BIG_ENDIAN, linkType));
            seeds.add(pcapng(ByteOrder.LITTLE_ENDIAN, linkType));
        }
        return seeds;
    }

    @Override
    public boolean check(byte[] input) throws IOException {
        Outcome streamed = stream(input);
        // A new file each time: shortening one that is still mapped is slow, and on some systems refused.
        Files.deleteIfExists(file);
        Files.write(file, input);
        Checks.same(streamed, read(() -> CaptureReader.open(file, "input"), input.length), "the outcome from a file");
        for (Link link : Link.values()) {
            List<Packet> packets = streamed.packets.stream()
                    .filter(packet -> packet.link == link)
                    .toList();
            if (!packets.isEmpty()) {
                Checks.same(new Outcome(packets, ""), stream(written(packets, link)), "what is read back");
            }
        }
        return streamed.fault.isEmpty();
    }

    private Outcome stream(byte[] bytes) {
        return read(() -> CaptureReader.open(new ByteArrayInputStream(bytes), "input"), bytes.length);
    }

    private Outcome read(Opener opener, int storedBytes) {
        List<Packet> packets = new ArrayList<>();
        try (CaptureReader reader = opener.open()) {
            while (reader.next()) {
                Checks.holds(reader.length() >= 0 && reader.length() <= reader.wireLength(), "a frame fits its wire");
                Checks.holds(reader.timeNanos() >= 0, "a frame's time is after 1970");
                Checks.holds(reader.bytesRead() <= storedBytes, "a frame lies inside its file");
                Checks.holds(reader.cookedVlans().stream().allMatch(id -> id >> 12 == 0), "a VLAN id has 12 bits");
                if (reader.hasPacket()) {
                    ByteBuffer bytes = ByteBuffer.wrap(burst.toArray(reader.addTo(burst.clear())));
                    long time = Math.max(reader.timeNanos(), reader.wireLength() == 0 ? 1 : 0); // as it is written
                    packets.add(new Packet(reader.link(), time, burst.wireLength(0), bytes));
                }
            }
            return new Outcome(packets, "");
        } catch (CaptureException e) {
            Checks.oneLine(e.getMessage());
            Checks.holds(e.getMessage().startsWith("input: "), "a message names its file");
            return new Outcome(packets, e.getMessage());
        }
    }

    private byte[] written(List<Packet> packets, Link link) throws IOException {
        var out = new ByteArrayOutputStream();
        try (var writer = CaptureWriter.create(out, "output", link)) {
            for (Packet packet : packets) {
                burst.clear().link(link).add(packet.bytes, 0, packet.bytes.capacity());
                burst.setWireLength(0, packet.wireLength);
                writer.write(burst, 0, packet.timeNanos);
            }
        }
        return out.toByteArray();
    }

    /** A section, an interface with every option that counts, and each kind of packet block. */
    private static byte[] pcapng(ByteOrder order, int linkType) {
        byte[] frame = Arrays.copyOf(Samples.frames().get(3).bytes(), 32);
        ByteBuffer out = ByteBuffer.allocate(1 << 10).order(order);
        out.putInt(0x0a0d0d0a).putInt(28).putInt(0x1a2b3c4d);
        pair(out, 1, 0).putLong(-1).putInt(28);
        pair(out.putInt(1).putInt(48), linkType, 0).putInt(0);
        pair(out, 9, 1).put(new byte[] {9, 0, 0, 0}); // the resolution of its times
        pair(out, 14, 8).putLong(5); // their offset
        pair(out, 13, 1).putInt(0).putInt(48); // the length of its check sequence
        out.putInt(3).putInt(48).putInt(32).put(frame).putInt(48);
        for (int type : new int[] {2, 6}) {
            out.putInt(type)
                    .putInt(72)
                    .putInt(0)
                    .putInt(1)
                    .putInt(2)
                    .putInt(32)
                    .putInt(64)
                    .put(frame);
            pair(out, 2, 4).putInt(0).putInt(72); // the packet's flags
        }
        return Arrays.copyOf(out.array(), out.position());
    }

    private static ByteBuffer pair(ByteBuffer out, int first, int second) {
        return out.putChar((char) first).putChar((char) second);
    }

    private static byte[] gzip(byte[] plain) throws IOException {
        var packed = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(packed)) {
            out.write(plain);
        }
        return packed.toByteArray();
    }
}
