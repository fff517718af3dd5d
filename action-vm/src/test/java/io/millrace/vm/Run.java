package io.millrace.vm;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.HexFormat;

/** One packet through one program, in a dirty buffer. */
final class Run {
    static final String HOST = "10.0.0.5:40000";
    static final String OUTSIDE = "203.0.113.1:61000";
    static final String SERVER = "198.51.100.7:5000";
    static final String ROUTER = "198.51.100.254";
    static final String HOST6 = "[fd00::5]:40000";
    static final String OUTSIDE6 = "[2001:db8:1::1]:61000";
    static final String SERVER6 = "[2001:db8:7::7]:5000";
    static final String ROUTER6 = "2001:db8:7::fe";

    private static final Machine MACHINE = new Machine();

    private final Program program;
    private byte[] operands = {};
    private int headroom = 384;
    private Link link = Link.ETHERNET;
    private int captured = Integer.MAX_VALUE;

    Run(Program program) {
        this.program = program;
    }

    static Run of(String... lines) {
        return new Run(Program.assemble(String.join("\n", lines)));
    }

    static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits.replace(" ", ""));
    }

    /** A copy with some bytes replaced. */
    static byte[] patched(byte[] frame, int at, String digits) {
        byte[] copy = frame.clone();
        byte[] patch = hex(digits);
        System.arraycopy(patch, 0, copy, at, patch.length);
        return copy;
    }

    Run operands(String digits) {
        operands = hex(digits);
        return this;
    }

    Run headroom(int bytes) {
        headroom = bytes;
        return this;
    }

    Run bareIp() {
        link = Link.IP;
        return this;
    }

    /** As if a capture had kept only so many bytes. */
    Run cutTo(int bytes) {
        captured = bytes;
        return this;
    }

    Burst on(byte[] frame) {
        int length = Math.min(frame.length, captured);
        byte[] buffer = new byte[headroom + length];
        Arrays.fill(buffer, (byte) 0xa5);
        System.arraycopy(frame, 0, buffer, headroom, length);
        Burst burst = new Burst(1).link(link).headroom(headroom);
        burst.setWireLength(burst.add(buffer, headroom, length), frame.length);
        MACHINE.run(program, burst, 0, operands);
        assertThat(Arrays.copyOfRange(buffer, burst.offset(0), burst.offset(0) + burst.length(0)))
                .isEqualTo(burst.toArray(0));
        return burst;
    }

    byte[] forwarded(Frame frame) {
        return forwarded(link == Link.IP ? frame.ipBytes() : frame.bytes());
    }

    byte[] forwarded(byte[] frame) {
        Burst burst = on(frame);
        assertThat(burst.verdict(0) == Verdict.DROP ? burst.dropReason(0) : burst.verdict(0))
                .isEqualTo(Verdict.FORWARD);
        return burst.toArray(0);
    }

    void turns(Frame frame, Frame expected) {
        assertThat(forwarded(frame))
                .asHexString()
                .isEqualTo(HexFormat.of()
                        .withUpperCase()
                        .formatHex(link == Link.IP ? expected.ipBytes() : expected.bytes()));
    }

    void leaves(Frame frame) {
        turns(frame, frame);
    }

    void drops(Frame frame, DropReason reason) {
        drops(frame.bytes(), reason);
    }

    /** And has changed nothing. */
    void drops(byte[] frame, DropReason reason) {
        Burst burst = on(frame);
        assertThat(burst.dropReason(0)).isEqualTo(reason);
        assertThat(burst.toArray(0)).isEqualTo(Arrays.copyOf(frame, Math.min(frame.length, captured)));
    }
}
