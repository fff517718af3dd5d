package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.hash.internal.Memory.u8;

import io.millrace.parser.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tunnel's outbound program, fused: an {@link EndpointRewrite}, then a wrap of any type, with MACs and over
 * IPv4. Before the wrap there may also be {@code check_mtu}, {@code clamp_mss}, {@code pop_vlans} and
 * {@code push_ethernet}. It writes the same bytes as the interpreter, and parses nothing.
 */
public final class RewriteAndWrap {
    private static final int IP = Wire.ETHERNET_BYTES;
    private static final int TRANSPORT = IP + Wire.IPV4_BYTES;
    private static final int LITERAL = -1;

    private final EndpointRewrite rewrite;
    private final Wrapper wrapper;
    /** Whether the frame's Ethernet header goes inside the tunnel. If not, the outer headers overwrite it. */
    private final boolean bridged;

    private final int growth;
    private final int maxIpLength;
    /** The TCP flags that need the interpreter. */
    private final int slowFlags;

    private final int operandBase;
    private final int remoteAt;
    private final long remote;

    private RewriteAndWrap(EndpointRewrite rewrite, Step wrap, int mtu, boolean clamps) {
        this.rewrite = rewrite;
        wrapper = wrap.wrapper();
        Wrap instruction = (Wrap) wrap.instruction;
        bridged = instruction.type().carriesEthernet();
        growth = wrapper.bytes - (bridged ? 0 : IP);
        maxIpLength = Math.min(mtu, wrapper.maxInnerBytes() - (bridged ? IP : 0));
        slowFlags = clamps ? Wire.SYN : 0;
        Source source = instruction.remote();
        operandBase = wrap.operandBase;
        remoteAt = source.isOperand() ? operandBase + source.offset() : LITERAL;
        remote = source.low();
    }

    /** How far before the frame the wrapped one starts. */
    public int growth() {
        return growth;
    }

    /**
     * Rewrites and wraps a frame that {@link EndpointRewrite#apply} would take, and that no capture has cut.
     *
     * @param operandsAddress where at least 8 bytes can be read
     * @return the wrapped frame's length, without padding; or 0, with nothing changed, if the interpreter must run
     */
    public int apply(long frame, int headroom, long operandsAddress, boolean tcp) {
        int ipLength = u16(frame + IP + Wire.IPV4_LENGTH);
        if (ipLength == 0
                || ipLength > maxIpLength
                || headroom < growth
                || (tcp && (u8(frame + TRANSPORT + Wire.TCP_FLAGS) & slowFlags) != 0)
                || rewrite.makesParsedUdp(operandsAddress) // it may become a tunnel, with another flow innermost
                || !rewrite.apply(frame, getLong(operandsAddress), tcp)) {
            return 0;
        }
        int ecn = u8(frame + IP + Wire.IPV4_TOS) & Ip.CE;
        int entropy = Entropy.ofIpv4(i64(frame + IP + Wire.IPV4_SRC), i32(frame + TRANSPORT));
        long peer = remoteAt == LITERAL ? remote : u32(operandsAddress + remoteAt);
        int innerBytes = bridged ? IP + ipLength : ipLength;
        int payloadType = bridged ? Wire.TYPE_ETHERNET : Wire.TYPE_IPV4;
        wrapper.write(frame - growth, innerBytes, payloadType, ecn, entropy, 0, peer, operandsAddress + operandBase);
        return wrapper.bytes + innerBytes;
    }

    static @Nullable RewriteAndWrap match(List<Step> steps) {
        if (steps.isEmpty() || !isFusedWrap(steps.get(steps.size() - 1))) {
            return null;
        }
        List<Step> edits = new ArrayList<>();
        int mtu = Ip.MAX_LENGTH;
        boolean clamps = false;
        for (Step step : steps.subList(0, steps.size() - 1)) {
            switch (step.opcode) {
                case CHECK_MTU -> mtu = Math.min(mtu, ((Instruction.Sized) step.instruction).bytes());
                case CLAMP_MSS -> clamps = true;
                case POP_VLANS, PUSH_ETHERNET -> {} // nothing to do for such a frame
                default -> edits.add(step);
            }
        }
        EndpointRewrite rewrite = EndpointRewrite.match(edits);
        return rewrite == null ? null : new RewriteAndWrap(rewrite, steps.get(steps.size() - 1), mtu, clamps);
    }

    private static boolean isFusedWrap(Step step) {
        return step.instruction instanceof Wrap wrap && wrap.local().version() == 4 && wrap.srcMac() != Wrap.NONE;
    }
}
