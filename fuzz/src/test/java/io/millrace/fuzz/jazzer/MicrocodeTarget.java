package io.millrace.fuzz.jazzer;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import io.millrace.vm.Machine;
import io.millrace.vm.MicrocodeException;
import io.millrace.vm.Program;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;

/**
 * Text, and then packets. The text assembles or names one of its lines. A program equals its own disassembly, and on any
 * packet stays inside it.
 */
final class MicrocodeTarget implements Target {
    private static final String MACS = " src_mac 02:00:00:00:01:01 dst_mac 02:00:00:00:01:fe";
    private static final List<String> PROGRAMS = List.of(
            "set ipv4.src $0\nset src_port $4\ndec_ttl\nset eth.dst 02:00:00:00:00:fe # next hop",
            "set ipv6.dst 2001:db8::9\nset ipv6.flow_label 7\nset dst_port@1 0x50\nset roce.qp 9\nset tunnel.id 3",
            "if tcp.flags & 0x12 == 0x02\n  clamp_mss 999\nelse\n  mark_ce\n  copy ip.ttl ip.ttl@1\nend",
            "if not ipv6.dst@1 in 2001:db8::/32\nswap ipv4.src ipv4.dst\nend\nif has icmp_error\npunt\nend",
            "part\nif ip.length >= 1400\ndrop\nend\nforward\nend\npart\ncall\nset ip.proto@2 udp\nend",
            "push_vlan@1 100\nset vlan.pcp 5\npop_vlan\npop_vlans\npop_ethernet\npush_ethernet\ncheck_mtu 90",
            "wrap vxlan id 100 src 192.0.2.1 dst $0" + MACS + " ttl 9\nunwrap vxlan",
            "wrap geneve id 1 src 2001:db8::1 dst $0" + MACS + " option 0x102:1:0000002a\nunwrap geneve",
            "wrap gtpu id 1 src 192.0.2.1 dst 192.0.2.2\nwrap ipip src ::1 dst ::2\nunwrap ipip\nunwrap gtpu",
            "wrap gtpu id $4 downlink_qfi $8 src 192.0.2.1 dst $0" + MACS + "\nunwrap gtpu\nwrap gue src ::1 dst $0",
            "wrap nvgre id 1 src 192.0.2.1 dst $8" + MACS + "\nunwrap nvgre\nunwrap gre\nunwrap vxlan_gpe",
            "to_ipv6 src $0 dst $16 prefix 64:ff9b::/96 mtu 1400\nsplit_over 1280",
            "to_ipv4 src 192.0.2.1 dst $0 prefix 2001:db8::/32");

    private final Machine machine = new Machine();
    private final Burst burst = new Burst(1);
    private final byte[] operands = new byte[Program.MAX_OPERAND_BYTES];

    MicrocodeTarget() {
        new Random(1).nextBytes(operands);
    }

    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (Frame frame : Samples.frames()) {
            byte[] packet = Arrival.join(List.of(new Arrival(0, 0, frame.bytes())));
            for (String program : PROGRAMS) {
                seeds.add((program + new String(packet, StandardCharsets.ISO_8859_1))
                        .getBytes(StandardCharsets.ISO_8859_1));
            }
        }
        return seeds;
    }

    @Override
    public boolean check(byte[] input) {
        String text = Arrival.preamble(input);
        Program program;
        try {
            program = Program.assemble(text);
        } catch (MicrocodeException e) {
            Checks.oneLine(e.getMessage());
            Checks.holds(e.line() >= 1 && e.line() <= text.lines().count(), "a refusal names one of the lines");
            return false;
        }
        Checks.same(program, Program.assemble(program.disassemble()), "the program of the disassembly");
        for (Arrival arrival : Arrival.split(input)) {
            Checks.same(run(program, arrival, 0x45), run(program, arrival, 0xff), "the result amid other bytes");
        }
        return true;
    }

    private String run(Program program, Arrival arrival, int guard) {
        arrival.addTo(burst.link(arrival.is(Arrival.BARE_IP) ? Link.IP : Link.ETHERNET), guard);
        Verdict verdict = machine.run(program, burst, 0, operands);
        String result = verdict + " " + HexFormat.of().formatHex(burst.toArray(0));
        Fence.requireIntact();
        return result;
    }
}
