package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.parser.Burst;
import io.millrace.parser.FlowKeys;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.parser.Parser;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A few packets, through the parser and through two engines with every layer. Nothing is touched outside a packet, the
 * fast path and the slow path agree, what is forwarded is well formed, and nothing outlives the timeouts.
 */
final class PacketTarget implements Target {
    private final Burst burst = new Burst(1);
    private final Parser parser = new Parser();
    private final FlowKeys keys = new FlowKeys(KeyProfile.FULL);
    private final UnsafeBuffer key = new UnsafeBuffer(new byte[keys.keyBytes()]);
    private final Rig fast;
    private final Rig slow;

    PacketTarget() throws IOException {
        Policy policy = PolicyFile.read(Samples.EVERY_LAYER, "policy");
        fast = new Rig(Samples.engine(policy).keyProfile(KeyProfile.FIVE_TUPLE), 0x45);
        slow = new Rig(Samples.engine(policy).keyProfile(KeyProfile.FIVE_TUPLE).fastPath(false), 0xff);
    }

    @Override
    public List<byte[]> seeds() {
        List<List<Arrival>> seeds = new ArrayList<>(Conversations.all());
        for (Frame frame : Samples.frames()) {
            seeds.add(Stream.of("office", "geneve", "nat46", "shaped")
                    .map(port -> new Arrival(Conversations.PORTS.indexOf(port), 0, frame.bytes()))
                    .toList());
        }
        return seeds.stream().map(Arrival::join).toList();
    }

    @Override
    public boolean check(byte[] input) {
        boolean forwarded = false;
        for (Arrival arrival : Arrival.split(input)) {
            parse(arrival);
            String fate = fast.process(arrival);
            forwarded |= fate.startsWith(Rig.FORWARDED);
            Checks.same(slow.process(arrival), fate, "the fast path's result");
            Checks.same(slow.poll(), fast.poll(), "what the fast path sends later");
        }
        fast.rest();
        slow.rest();
        return forwarded;
    }

    @Override
    public void close() {
        fast.close();
        slow.close();
    }

    private void parse(Arrival arrival) {
        arrival.addTo(burst.link(arrival.is(Arrival.BARE_IP) ? Link.IP : Link.ETHERNET), 0);
        parser.parse(burst);
        Headers headers = parser.headers(0);
        for (int index = 0; index < headers.groupCount(); index++) {
            read(headers.group(index), arrival.packet().length);
        }
        if (!headers.status().isMalformed()) {
            Checks.same(keys.write(headers, key, 0), keys.writeNeutral(headers, key, 0), "having a neutral key");
            FlowKeys.writeRssInput(headers, key, 0);
        }
        Checks.holds(Arrays.equals(arrival.packet(), burst.toArray(0)), "parsing leaves the packet alone");
        Fence.requireIntact();
    }

    private static void read(HeaderGroup g, int packetBytes) {
        long[] fields = {
            g.srcMac(),
            g.dstMac(),
            g.etherType(),
            g.protocol(),
            g.ttl(),
            g.dscp(),
            g.ecn(),
            g.ipLength(),
            g.srcPort(),
            g.dstPort(),
            g.icmpType(),
            g.icmpCode(),
            g.echoId(),
            g.tcpFlags(),
            g.tcpSequence(),
            g.tcpAcknowledgment(),
            g.tcpWindow(),
            g.tunnelId(),
            g.roceQueuePair(),
            g.payloadLength()
        };
        for (long field : fields) {
            Checks.holds(field >= HeaderGroup.ABSENT, "a field is absent or unsigned");
        }
        for (int offset : new int[] {g.ethernetOffset(), g.ipOffset(), g.transportOffset(), g.tunnelOffset()}) {
            Checks.holds(offset >= HeaderGroup.ABSENT && offset < packetBytes, "a header starts inside its packet");
        }
    }
}
