package io.millrace.bench;

import static io.millrace.bench.Gateway.HOP;
import static io.millrace.bench.Gateway.SNAT;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.parser.KeyProfile;
import io.millrace.policy.Meter;
import io.millrace.policy.Snat;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntFunction;

/** The workloads by name, each made for a number of flows. */
final class Workloads {
    static final Map<String, IntFunction<Workload>> ALL;

    static {
        Map<String, IntFunction<Workload>> all = new LinkedHashMap<>();
        all.put("nat", Workloads::nat);
        all.put("nat-skewed", flows -> forwarding(Gateway.engine(flows, SNAT, HOP), Shape.IPV4, flows, true));
        all.put(
                "nat-metered",
                flows -> uniform(
                        Gateway.engine(flows, Meter.out(100_000_000_000L, 1 << 20), SNAT, HOP), Shape.IPV4, flows));
        all.put("nat-stored", Stored::nat);
        all.put("shaped", Shaping::new);
        all.put("three-groups", flows -> uniform(Gateway.engine(flows), Shape.THREE_GROUPS, flows));
        all.put("transfer", flows -> new Transfer());
        all.put("capture", flows -> new CaptureLoop(Path.of("samples", "office.pcap")));
        all.put("connections", WholeConnections::new);
        all.put("connections-stored", Stored::connections);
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
        return uniform(Gateway.engine(flows, snat, HOP), Shape.IPV4, flows);
    }

    static Forwarding natWithFullKeys(int flows) {
        return uniform(Gateway.engine(flows, SNAT, HOP).keyProfile(KeyProfile.FULL), Shape.IPV4, flows);
    }

    private static Forwarding uniform(Engine.Builder engine, Shape shape, int flows) {
        return forwarding(engine, shape, flows, false);
    }

    private static Forwarding forwarding(Engine.Builder engine, Shape shape, int flows, boolean skewed) {
        return Forwarding.of(new Gateway(engine.build(), shape), shape, flows, skewed);
    }
}
