package io.millrace.bench;

import io.millrace.parser.Parser;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/** The full parser, a packet. */
@SuppressWarnings("NullAway.Init")
public class ParserBenchmark extends Defaults {
    @Param({"IPV4", "IPV6", "THREE_GROUPS"})
    public String shape;

    private final Parser parser = new Parser();
    private final Slots slots = new Slots();

    @Setup
    public void setUp() {
        Template template = Template.of(Shape.valueOf(shape), true, "A", 1, 1);
        for (int i = 0; i < Workload.BURST; i++) {
            template.write(slots.address(i), Draws.address(i), Draws.port(i));
            slots.burst.addNative(slots.address(i), template.length);
        }
    }

    @Benchmark
    @OperationsPerInvocation(Workload.BURST)
    public int parse() {
        parser.parse(slots.burst);
        return parser.headers(Workload.BURST - 1).groupCount();
    }
}
