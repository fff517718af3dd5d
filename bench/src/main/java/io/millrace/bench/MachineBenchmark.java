package io.millrace.bench;

import io.millrace.vm.Machine;
import io.millrace.vm.Program;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;

/** The interpreter, a packet, with the writing and parsing of its frame. */
public class MachineBenchmark extends Defaults {
    private static final Program NAT = Program.assemble("set ipv4.src 203.0.113.1\nset src_port 1024\ndec_ttl");
    private static final Program VLAN = Program.assemble("push_vlan 100\nset ip.dscp 46");

    private final Machine machine = new Machine();
    private final Slots slots = new Slots();
    private final Template template = Template.of(Shape.IPV4, true, "A", 1, 1);

    @Benchmark
    @OperationsPerInvocation(Workload.BURST)
    public void nothing() {
        run(Program.EMPTY);
    }

    @Benchmark
    @OperationsPerInvocation(Workload.BURST)
    public void nat() {
        run(NAT);
    }

    @Benchmark
    @OperationsPerInvocation(Workload.BURST)
    public void vlan() {
        run(VLAN);
    }

    private void run(Program program) {
        slots.burst.clear();
        for (int i = 0; i < Workload.BURST; i++) {
            template.write(slots.address(i), Draws.address(i), Draws.port(i));
            slots.burst.addNative(slots.address(i), template.length);
        }
        machine.run(program, slots.burst);
        slots.requireForwarded();
    }
}
