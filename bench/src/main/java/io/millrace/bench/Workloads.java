package io.millrace.bench;

import static io.millrace.bench.Gateway.HOP;
import static io.millrace.bench.Gateway.SNAT;

import io.millrace.engine.Layer;
import io.millrace.policy.Meter;
import io.millrace.policy.Nat64;
import io.millrace.policy.Snat;
import io.millrace.policy.Usage;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The workloads by name, each made for a number of flows. */
final class Workloads {
    static final Map<String, IntFunction<Workload>> ALL;

    // Faster than any run, so that every packet is charged and passes.
    private static final Meter METER_OUT = Meter.out(100_000_000_000L, 1 << 20);
    private static final Meter METER_IN = Meter.in(100_000_000_000L, 1 << 20);

    static {
        Map<String, IntFunction<Workload>> all = new LinkedHashMap<>();
        all.put("nat", Workloads::nat);
        all.put("nat-metered", flows -> forwarding(Shape.IPV4, flows, METER_OUT, METER_IN, SNAT, HOP));
        all.put("nat-by-key", flows -> forwarding(Shape.IPV4, flows, byKey(flows), SNAT, HOP));
        all.put("nat-stored", Stored::nat);
        all.put("nat-synced", Synced::nat);
        all.put("nat64", Workloads::nat64);
        all.put("shaped", Shaping::new);
        all.put("three-groups", flows -> forwarding(Shape.THREE_GROUPS, flows));
        all.put("transfer", flows -> new Transfer());
        all.put("capture", flows -> new CaptureLoop(Path.of("samples", "office.pcap")));
        all.put("connections", WholeConnections::new);
        all.put("connections-stored", Stored::connections);
        all.put("connections-synced", Synced::connections);
        all.put("lookup", Lookups::new);
        all.put("lookup-hashmap", HashMapLookups::new);
        all.put("lookup-chronicle", ChronicleLookups::new);
        ALL = Collections.unmodifiableMap(all);
    }

    private Workloads() {}

    static Workload named(String name, int flows) {
        IntFunction<Workload> factory = ALL.get(name);
        if (factory == null) {
            throw new IllegalArgumentException("no workload is named " + name + "; there are " + ALL.keySet());
        }
        return factory.apply(flows);
    }

    static Forwarding nat(int flows) {
        // The usual pool has four million ports.
        Layer snat = flows <= 1 << 21 ? SNAT : Snat.to("100.64.0.0/21");
        return forwarding(Shape.IPV4, flows, snat, HOP);
    }

    private static Forwarding nat64(int flows) {
        Layer nat64 = Nat64.of("2001:db8:64::/96", "203.0.113.0/26");
        return new Forwarding(new Gateway(Gateway.engine(flows, nat64).build(), Shape.IPV6, Shape.IPV4), flows);
    }

    /** Meters and counts both directions under the client's address. */
    private static Layer byKey(int flows) {
        Usage usage = new Usage();
        IntStream.rangeClosed(Draws.address(0), Draws.address(flows - 1)).forEach(usage::open);
        return decision -> {
            METER_OUT.apply(decision, decision.srcLow());
            usage.count(decision, decision.srcLow());
            METER_IN.apply(decision, decision.srcLow());
        };
    }

    private static Forwarding forwarding(Shape shape, int flows, Layer... layers) {
        return new Forwarding(new Gateway(Gateway.engine(flows, layers).build(), shape), flows);
    }
}
