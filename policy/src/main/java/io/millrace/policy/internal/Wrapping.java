package io.millrace.policy.internal;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Step;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.tunnel.Peer;
import io.millrace.vm.Encapsulation;
import io.millrace.vm.Program;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The steps that add and remove one tunnel's outer headers. */
public final class Wrapping {
    /** VXLAN's, Geneve's without options, and NVGRE's. */
    private static final int TUNNEL_HEADER_BYTES = 8;

    private static final Step NO_REPLIES = Step.calling(null, (Check) call -> DropReason.NO_PEER);
    private static final Program DROP = Program.assemble("drop");

    /** From the start of the outer IP header to the end of an untagged inner Ethernet header. */
    public final int overhead;

    private final Steps framed;
    private final Steps bare;

    /** {@code headers} has the peer as its operand, and no MACs. */
    public Wrapping(
            TunnelType type,
            Address local,
            Encapsulation headers,
            int optionBytes,
            long mac,
            long gatewayMac,
            Step.Senders senders) {
        overhead = (local.version() == 4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES)
                + (type == TunnelType.NVGRE ? 0 : Wire.UDP_BYTES)
                + TUNNEL_HEADER_BYTES
                + optionBytes
                + Wire.ETHERNET_BYTES;
        Program.Builder unwrap = Program.builder().unwrap(type);
        if (type == TunnelType.GENEVE) {
            unwrap.pushEthernet(); // it may carry bare IP
        }
        Encapsulation withMacs = headers.macs(Addresses.formatMac(mac), Addresses.formatMac(gatewayMac));
        framed = Steps.of(Program.builder().wrap(withMacs).build(), unwrap.build(), local, senders);
        bare = Steps.of(
                Program.builder().pushEthernet().wrap(headers).build(),
                Program.builder().unwrap(type).popEthernet().build(),
                local,
                senders);
    }

    /** For a connection that begins at the port. Its requests meet any copying, and then the wrap. */
    public void wrap(Decision decision, Peer peer) {
        if (peer.copies != null) {
            decision.run(peer.copies.forward());
        }
        decision.operands().putAddress(peer.endpoints.get(0)).run((decision.hasEthernet() ? framed : bare).wrap);
    }

    /** For a connection that begins at the far end. Its replies meet the same two, and are dropped if there is no peer for them. */
    public void unwrap(Decision decision, @Nullable Peer peer) {
        Steps steps = decision.hasEthernet() ? framed : bare;
        if (peer == null) {
            decision.run(steps.unwrapOnly);
            decision.run(NO_REPLIES);
            return;
        }
        decision.operands().putAddress(peer.endpoints.get(0)).run(steps.unwrap);
        if (peer.copies != null) {
            decision.run(peer.copies.backward());
        }
    }

    /** {@code unwrapOnly} drops the engine's own answers, which call no action and so pass {@link #NO_REPLIES}. */
    private record Steps(Step wrap, Step unwrap, Step unwrapOnly) {
        static Steps of(Program out, Program in, Address local, Step.Senders senders) {
            Step wrap = Step.of(out, in).at(List.of(local)).hearing(senders);
            return new Steps(
                    wrap, wrap.inverse(), Step.of(in, DROP).at(List.of(local)).hearing(senders));
        }
    }
}
