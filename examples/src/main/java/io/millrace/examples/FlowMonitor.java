package io.millrace.examples;

import io.millrace.flowtable.Cursor;
import io.millrace.flowtable.Entry;
import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import io.millrace.parser.Addresses;
import io.millrace.parser.Burst;
import io.millrace.parser.FlowKeys;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Parser;
import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import io.millrace.tcp.TcpTracker;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** Lists a capture's TCP connections without the engine: the parser, the flow table and the tracker each work alone. */
public final class FlowMonitor {
    private static final int TCP = 6;

    // A flow's value: two counters, its place in the list of names, and the tracker's record.
    private static final int PACKETS = 0;
    private static final int BYTES = PACKETS + Long.BYTES;
    private static final int NAME = BYTES + Long.BYTES;
    private static final int TRACKING = NAME + Long.BYTES;
    private static final int VALUE_BYTES = TRACKING + TcpTracker.recordBytes();

    private final Parser parser = new Parser();
    private final FlowKeys keys = new FlowKeys(KeyProfile.FIVE_TUPLE);
    private final TcpTracker tracker = new TcpTracker();
    private final UnsafeBuffer key = new UnsafeBuffer(new byte[keys.keyBytes()]);
    private final UnsafeBuffer tracking = new UnsafeBuffer(new byte[TcpTracker.recordBytes()]);
    private final ExpandableArrayBuffer packet = new ExpandableArrayBuffer();
    private final List<String> names = new ArrayList<>();

    private FlowMonitor() {}

    public static void main(String[] args) throws CaptureException {
        new FlowMonitor().run(Path.of(args.length > 0 ? args[0] : "samples/office.pcap"));
    }

    private void run(Path file) throws CaptureException {
        try (CaptureReader capture = CaptureReader.open(file);
                FlowTable table = FlowTable.builder(keys.keyBytes(), VALUE_BYTES)
                        .maxFlows(100_000)
                        .build();
                Handle flows = table.newHandle()) {
            Burst burst = new Burst(1);
            while (capture.next()) {
                if (capture.hasPacket()) {
                    capture.addTo(burst.clear());
                    observe(burst, flows, capture.timeNanos());
                }
            }
            report(flows);
        }
    }

    private void observe(Burst burst, Handle flows, long now) {
        parser.parse(burst);
        Headers headers = parser.headers(0);
        if (!keys.writeNeutral(headers, key, 0)) { // one key for both directions
            return;
        }
        HeaderGroup inner = headers.innermost();
        Entry flow = inner.protocol() == TCP && inner.hasPorts() ? flows.findOrInsert(key, 0, now) : null;
        if (flow == null) {
            return; // not TCP, or the table is full
        }
        if (flow.isNew()) {
            flow.putInt(NAME, names.size());
            names.add(nameOf(inner));
        }
        flow.getAndAddLong(PACKETS, 1);
        flow.getAndAddLong(BYTES, inner.ipLength());

        int start = inner.transportOffset();
        int segmentBytes = inner.ipOffset() + inner.ipLength() - start;
        int capturedBytes = Math.min(segmentBytes, burst.copyTo(0, packet, 0) - start);
        flow.getBytes(TRACKING, tracking, 0, TcpTracker.recordBytes());
        tracker.track(tracking, 0, !FlowKeys.isReversed(headers), packet, start, segmentBytes, capturedBytes);
        flow.putBytes(TRACKING, tracking, 0, TcpTracker.recordBytes());
    }

    private void report(Handle flows) {
        String[] lines = new String[names.size()];
        Cursor cursor = new Cursor();
        for (Entry flow = flows.next(cursor); flow != null; flow = flows.next(cursor)) {
            flow.getBytes(TRACKING, tracking, 0, TcpTracker.recordBytes());
            int place = flow.getInt(NAME);
            lines[place] = "%7d %8d  %-12s %s"
                    .formatted(
                            flow.getLong(PACKETS),
                            flow.getLong(BYTES),
                            tracker.state(tracking, 0).label(),
                            names.get(place));
        }
        System.out.println("packets IP bytes  state        connection");
        List.of(lines).forEach(System.out::println);
    }

    private static String nameOf(HeaderGroup ip) {
        return Addresses.endpoint(ip.ipVersion(), ip.srcHigh(), ip.srcLow(), ip.srcPort()) + " > "
                + Addresses.endpoint(ip.ipVersion(), ip.dstHigh(), ip.dstLow(), ip.dstPort());
    }
}
