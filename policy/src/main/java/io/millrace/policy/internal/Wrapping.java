package io.millrace.policy.internal;

import io.millrace.engine.Address;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Rewrites;
import io.millrace.engine.internal.plan.Check;
import io.millrace.engine.internal.plan.Step;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Encapsulation;
import io.millrace.vm.Program;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One tunnel's outer headers: the steps that add and remove them, and their values as the parser would find them. */
public final class Wrapping {
    /** VXLAN's, Geneve's without options, and NVGRE's. */
    private static final int TUNNEL_HEADER_BYTES = 8;

    private static final int NO_PEER = Descriptor.dropped(DropReason.NO_PEER);
    private static final Step NO_REPLIES = Step.calling(null, (Check) packet -> NO_PEER);
    private static final Program DROP = Program.assemble("drop");

    /** From the start of the outer IP header to the end of an untagged inner Ethernet header. */
    public final int overhead;

    private final Tuple outer = new Tuple();
    private final PrefixTable<Boolean> senders;
    private final Steps framed;
    private final Steps bare;

    /** {@code headers} has the peer as its operand, and no MACs. */
    public Wrapping(
            TunnelType type,
            int id,
            Address local,
            Encapsulation headers,
            int optionBytes,
            long mac,
            long gatewayMac,
            PrefixTable<Boolean> senders) {
        this.senders = senders;
        outer.clearValues();
        outer.srcMac = mac;
        outer.dstMac = gatewayMac;
        outer.ipVersion = local.version();
        outer.srcHigh = local.high();
        outer.srcLow = local.low();
        outer.setTunnel(type);
        outer.tunnelId = id;
        outer.proto = type == TunnelType.NVGRE ? Wire.GRE : Wire.UDP;
        outer.dstPort = type == TunnelType.NVGRE ? 0 : type == TunnelType.VXLAN ? Wire.VXLAN_PORT : Wire.GENEVE_PORT;
        overhead = (local.version() == 4 ? Wire.IPV4_BYTES : Wire.IPV6_BYTES)
                + (outer.proto == Wire.UDP ? Wire.UDP_BYTES : 0)
                + TUNNEL_HEADER_BYTES
                + optionBytes
                + Wire.ETHERNET_BYTES;

        Program.Builder unwrap = Program.builder().unwrap(type);
        if (type == TunnelType.GENEVE) {
            unwrap.pushEthernet(); // it may carry bare IP
        }
        Encapsulation withMacs = headers.macs(Addresses.formatMac(mac), Addresses.formatMac(gatewayMac));
        framed = Steps.of(Program.builder().wrap(withMacs), unwrap, local, this::hears);
        bare = Steps.of(
                Program.builder().pushEthernet().wrap(headers),
                Program.builder().unwrap(type).popEthernet(),
                local,
                this::hears);
    }

    /** RFC 7637, 3.3. */
    public boolean carriesVlans() {
        return outer.tunnel != TunnelType.NVGRE;
    }

    /** Whether the outermost group is this tunnel's, coming in. */
    public boolean ends(Tuple group) {
        return group.tunnel == outer.tunnel
                && group.tunnelId == outer.tunnelId
                && group.ipVersion == outer.ipVersion
                && group.dstHigh == outer.srcHigh
                && group.dstLow == outer.srcLow;
    }

    /** Whether an outer group is from an endpoint that may send into the tunnel. */
    public boolean hears(Tuple group) {
        return senders.find(group.ipVersion, group.srcHigh, group.srcLow) != null;
    }

    /** For a connection that begins at the port. Its requests meet: the fitting, any copying, and the wrap. */
    public void wrap(Judgement judgement, TwoWay fitting, Peer peer) {
        boolean hasEthernet = judgement.stack.outermost().hasEthernet;
        judgement.add(fitting.forward());
        if (peer.copies() != null) {
            judgement.add(peer.copies().forward());
        }
        if (judgement.add((hasEthernet ? framed : bare).wrap) && judgement.push(outer)) {
            Address endpoint = peer.endpoint();
            Rewrites.putAddress(judgement.requestOperands(), endpoint.version(), endpoint.high(), endpoint.low());
            Tuple added = judgement.stack.outermost();
            added.hasEthernet = hasEthernet;
            added.dstHigh = endpoint.high();
            added.dstLow = endpoint.low();
        }
    }

    /** For a connection that begins at the far end, once its outer group is popped. Its replies meet the same three. */
    public void unwrap(Judgement judgement, TwoWay fitting, @Nullable Peer peer) {
        Steps steps = judgement.stack.outermost().hasEthernet ? framed : bare;
        if (peer == null) {
            judgement.add(steps.unwrapOnly);
            judgement.add(NO_REPLIES);
        } else if (judgement.add(steps.unwrap)) {
            Address endpoint = peer.endpoint();
            Rewrites.putAddress(judgement.replyOperands(), endpoint.version(), endpoint.high(), endpoint.low());
            if (peer.copies() != null) {
                judgement.add(peer.copies().backward());
            }
        }
        judgement.add(fitting.backward());
    }

    /** {@code unwrapOnly} drops the engine's own answers, which call no action and so pass {@link #NO_REPLIES}. */
    private record Steps(Step wrap, Step unwrap, Step unwrapOnly) {
        static Steps of(Program.Builder out, Program.Builder in, Address local, Predicate<Tuple> senders) {
            Step wrap = new Step(out.build(), in.build())
                    .as(Step.Role.WRAPS)
                    .at(List.of(local))
                    .hearing(senders);
            return new Steps(
                    wrap,
                    wrap.inverse(),
                    new Step(wrap.reply, DROP)
                            .as(Step.Role.UNWRAPS)
                            .at(List.of(local))
                            .hearing(senders));
        }
    }
}
