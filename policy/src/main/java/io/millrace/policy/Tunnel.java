package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Fitting;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.Wrapping;
import io.millrace.policy.internal.tunnel.PathMtus;
import io.millrace.policy.internal.tunnel.Peer;
import io.millrace.policy.internal.tunnel.PeerTable;
import io.millrace.vm.Encapsulation;
import io.millrace.vm.MicrocodeException;
import io.millrace.vm.Program;
import io.millrace.vm.Value;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One end of a virtual network, in VXLAN, Geneve or NVGRE. Outward it wraps each frame for the peer that has the longest
 * prefix of its destination. Inward it unwraps what is for its address and VNI, and comes from an endpoint
 * that it sends to or accepts. It drops everything else. It learns each path's MTU from the underlay's "too big".
 * Immutable, unless it is given {@link Peers}.
 *
 * <pre>{@code
 * Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1")
 *         .macs("02:00:00:00:01:01", "02:00:00:00:01:fe")
 *         .peer("10.0.1.0/24", "192.0.2.2")
 *         .build()
 * }</pre>
 *
 * <p>Outbound packets need headroom for the outer headers: 50 bytes for VXLAN over IPv4. Fragments, errors and the copies
 * for further endpoints come from {@link io.millrace.engine.Worker#poll}.
 */
public final class Tunnel implements Layer {
    /** No report of less is believed. Every IPv4 host takes this much (RFC 791), and every IPv6 link (RFC 8200). */
    private static final int MIN_PATH_MTU_IPV4 = 576;

    private static final int MIN_PATH_MTU_IPV6 = 1280;

    private final TunnelType type;
    private final int vni;
    private final Address local;
    private final Traits traits;
    private final Wrapping wrapping;
    private final Fitting fitting = new Fitting();
    private final PeerTable peers;
    private final @Nullable Peer flood;
    private final int mtu;
    private final boolean clampMss;

    private Tunnel(Builder builder, PeerTable peers, Wrapping wrapping) {
        this.wrapping = wrapping;
        this.peers = peers;
        local = builder.local;
        flood = builder.flood;
        mtu = builder.mtu;
        clampMss = builder.clampMss;
        type = builder.type;
        vni = builder.vni;
        traits = Traits.TRANSPARENT
                .tunnelling(
                        new Traits.TunnelEnd(builder.mac, builder.gatewayMac, local, mtu, wrapping.overhead, clampMss))
                .listening(new Traits.ErrorListener(local, vni, this::learnPathMtu));
    }

    /**
     * Begins a tunnel over the family of its {@code local} address.
     *
     * @throws IllegalArgumentException for another type than those three, a VNI over 24 bits or a bad address
     */
    public static Builder builder(TunnelType type, int vni, String local) {
        return new Builder(type, vni, Address.of(local));
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (decision.isLocal()) {
            return;
        }
        if (decision.isOutbound()) {
            send(decision);
        } else {
            receive(decision);
        }
    }

    private void send(Decision frame) {
        Peer peer = frame.hasIp() ? peers.find(frame, frame.ipVersion(), frame.dstHigh(), frame.dstLow()) : flood;
        if (peer == null) {
            frame.drop(DropReason.NO_PEER);
        } else {
            fit(frame, peer);
            wrapping.wrap(frame, peer);
        }
    }

    /** The step that unwraps checks the outer addresses. */
    private void receive(Decision decision) {
        learnPathMtu(decision); // the engine does not see an error that another tunnel has carried
        if (decision.tunnelType() != type
                || decision.tunnelId() != vni
                || !decision.hasInner()
                || decision.inner().vlanCount() != tagsCarried(decision.inner())) {
            decision.drop(DropReason.WRONG_TUNNEL);
            return;
        }
        Headers frame = decision.inner();
        Peer peer = frame.hasIp() ? peers.find(decision, frame.ipVersion(), frame.srcHigh(), frame.srcLow()) : null;
        if (peers.changes()) {
            // The far host may have moved since its first packet. Asking tells the engine to hear the next one's
            // sender.
            decision.isRevalidation();
        }
        wrapping.unwrap(decision, peer);
        fit(decision, peer);
    }

    /** Takes a "too big" about a packet that this tunnel could have sent, and leaves any other packet alone. */
    private void learnPathMtu(Decision error) {
        Headers quote = error.quote();
        if (quote == null || error.hasInner() || !error.isTo(local) || !quote.isFrom(local) || !couldHaveSent(quote)) {
            return;
        }
        int reported = error.reportedMtu();
        if (reported >= (local.version() == 4 ? MIN_PATH_MTU_IPV4 : MIN_PATH_MTU_IPV6) && reported < mtu) {
            if (!error.isDryRun()) {
                error.state(PathMtus.STATE).learn(local, quote.dstHigh(), quote.dstLow(), reported, error.nowNanos());
            }
            error.drop(DropReason.TOO_BIG);
        }
    }

    /** A router need quote only 8 bytes beyond the IP header, which show no VNI. */
    private boolean couldHaveSent(Headers quote) {
        boolean ofThisTunnel = quote.tunnelType() != TunnelType.NONE
                ? quote.tunnelType() == type && quote.tunnelId() == vni
                : type == TunnelType.NVGRE
                        ? quote.protocol() == Wire.GRE
                        : quote.protocol() == Wire.UDP
                                && quote.dstPort() == (type == TunnelType.VXLAN ? Wire.VXLAN_PORT : Wire.GENEVE_PORT);
        boolean toPeer = peers.hasEndpoint(quote.ipVersion(), quote.dstHigh(), quote.dstLow());
        for (int i = 0; flood != null && !toPeer && i < flood.endpoints.size(); i++) {
            toPeer = quote.isTo(flood.endpoints.get(i));
        }
        return ofThisTunnel && toPeer;
    }

    /**
     * Once wrapped, a packet can be neither split nor reported, so it must now fit the tunnels that follow too. Their
     * peers are not known yet, so the narrowest of their paths counts.
     */
    private void fit(Decision frame, @Nullable Peer peer) {
        PathMtus paths = frame.state(PathMtus.STATE);
        boolean anyLearnt = paths.watch(frame);
        int path = PathMtus.UNKNOWN;
        for (int i = 0; anyLearnt && peer != null && i < peer.endpoints.size(); i++) {
            path = Math.min(path, paths.mtuOf(frame, local, peer.endpoints.get(i)));
        }
        boolean ages = path != PathMtus.UNKNOWN;
        List<Traits> layers = frame.portTraits();
        int room = Integer.MAX_VALUE;
        boolean clamps = clampMss;
        for (int i = layers.size() - 1; i > frame.position(); i--) {
            Traits.TunnelEnd outer = layers.get(i).tunnel();
            if (outer != null) {
                int outerPath = anyLearnt ? paths.mtuOf(frame, outer.local(), null) : PathMtus.UNKNOWN;
                ages |= outerPath != PathMtus.UNKNOWN;
                room = Math.min(Math.min(outer.mtu(), outerPath), room) - outer.addedBytes();
                clamps |= outer.clampsMss();
            }
        }
        room = Math.min(Math.min(mtu, path), room) - wrapping.overhead - Wire.VLAN_BYTES * tagsCarried(frame);
        // What enters the tunnel meets the ageing first, so that a packet that does not fit counts too.
        if (ages && frame.isOutbound()) {
            paths.age(frame);
        }
        frame.run(fitting.into(room, frame.ipVersion(), clamps).from(frame.isOutbound()));
        if (ages && !frame.isOutbound()) {
            paths.age(frame);
        }
    }

    /** NVGRE carries none (RFC 7637, 3.3). */
    private int tagsCarried(Headers frame) {
        return type == TunnelType.NVGRE ? 0 : frame.vlanCount();
    }

    /** For one thread. Each method throws {@link IllegalArgumentException} for a bad value, and then changes nothing. */
    public static final class Builder {
        private static final int MAX_VNI = 0xff_ffff;
        private static final int MAX_MTU = 0xffff;
        private static final int OPTION_HEADER_BYTES = 4;
        private static final long NO_MAC = -1;

        private final TunnelType type;
        private final int vni;
        private final Address local;
        private final Map<Prefix, List<Address>> peers = new HashMap<>();
        private final List<Prefix> accepted = new ArrayList<>();
        private Encapsulation headers;
        private int optionBytes;
        private long mac = NO_MAC;
        private long gatewayMac = NO_MAC;
        private @Nullable Peers changing;
        private @Nullable Peer flood;
        private int mtu = 1500;
        private boolean clampMss;

        private Builder(TunnelType type, int vni, Address local) {
            if (!Set.of(TunnelType.VXLAN, TunnelType.GENEVE, TunnelType.NVGRE).contains(type)) {
                throw new IllegalArgumentException(
                        "a tunnel layer is VXLAN, GENEVE or NVGRE; for %s, use microcode".formatted(type));
            }
            if (vni < 0 || vni > MAX_VNI) {
                throw new IllegalArgumentException("vni must be 0 to %d, not %d".formatted(MAX_VNI, vni));
            }
            this.type = type;
            this.vni = vni;
            this.local = local;
            headers = Encapsulation.of(type, local.toString(), Value.operand(0)).id(vni);
        }

        /** The outer frame's source and destination. Required, though a bare-IP uplink never sees them. */
        public Builder macs(String own, String gateway) {
            long source = Addresses.parseMac(own);
            gatewayMac = Addresses.parseMac(gateway);
            mac = source;
            return this;
        }

        /**
         * Sends what is for an inner address or prefix to an endpoint. Up to 1,024 endpoints each get a copy, which
         * carries multicast over an underlay that has none.
         */
        public Builder peer(String innerPrefix, String... endpoints) {
            Prefix prefix = Prefix.of(innerPrefix);
            if (peers.putIfAbsent(prefix, endpointsOf(endpoints)) != null) {
                throw new IllegalArgumentException(prefix + " has a peer already; list its endpoints together");
            }
            return this;
        }

        /** Takes its peers from a table that may change under traffic, in place of {@link #peer}. */
        public Builder peers(Peers table) {
            if (table.ipVersion != local.version()) {
                throw new IllegalArgumentException(
                        "the local address is %s, so use Peers.overIpv%d()".formatted(local, local.version()));
            }
            changing = table;
            return this;
        }

        /** Copies outbound frames that are not IP, such as ARP, to these endpoints. With none, they are dropped. */
        public Builder flood(String... endpoints) {
            flood = endpoints.length == 0 ? null : new Peer(endpointsOf(endpoints));
            return this;
        }

        /** Hears these outer addresses or prefixes too, beside the endpoints of {@link #peer} and {@link #flood}. */
        public Builder accept(String... senders) {
            List<Prefix> prefixes = Arrays.stream(senders).map(Prefix::of).toList();
            prefixes.forEach(prefix -> Peer.requireFamily(prefix.address(), local.version()));
            accepted.addAll(prefixes);
            return this;
        }

        /** The largest outer IP packet; by default 1,500. A larger one is split before it is wrapped, or reported. */
        public Builder mtu(int bytes) {
            if (bytes < 1 || bytes > MAX_MTU) {
                throw new IllegalArgumentException("mtu must be 1 to %d, not %d".formatted(MAX_MTU, bytes));
            }
            mtu = bytes;
            return this;
        }

        /** Lowers the segment size that SYNs offer, in both directions, to what fits the MTU. */
        public Builder clampMss(boolean clamp) {
            clampMss = clamp;
            return this;
        }

        /** Adds a Geneve option to every packet sent. Its data is whole 4-byte words, up to 124 bytes. */
        public Builder option(int optionClass, int optionType, byte[] data) {
            Encapsulation more = headers.option(optionClass, optionType, data);
            try {
                Program.builder().wrap(more);
            } catch (MicrocodeException refusal) {
                throw new IllegalArgumentException(refusal.problem(), refusal);
            }
            headers = more;
            optionBytes += OPTION_HEADER_BYTES + data.length;
            return this;
        }

        /** Refuses a tunnel without MACs, or one whose headers leave under 68 bytes of its MTU. */
        public Tunnel build() {
            if (mac == NO_MAC) {
                throw new IllegalArgumentException("a tunnel needs its own MAC and its gateway's; call macs()");
            }
            PeerTable table = table();
            Map<Prefix, Boolean> others = new HashMap<>();
            accepted.forEach(prefix -> others.put(prefix, true));
            if (flood != null) {
                flood.endpoints.forEach(endpoint -> others.put(Routing.alone(endpoint), true));
            }
            PrefixTable<Boolean> heard = new PrefixTable<>(others);
            Wrapping wrapping = new Wrapping(
                    type,
                    local,
                    headers,
                    optionBytes,
                    mac,
                    gatewayMac,
                    (version, high, low) ->
                            table.hasEndpoint(version, high, low) || heard.find(version, high, low) != null);
            int least = wrapping.overhead + Fitting.MIN_ROOM;
            if (mtu < least) {
                throw new IllegalArgumentException("mtu must be at least %d, since the headers take %d, not %d"
                        .formatted(least, wrapping.overhead, mtu));
            }
            return new Tunnel(this, table, wrapping);
        }

        private PeerTable table() {
            if (changing != null) {
                if (!peers.isEmpty()) {
                    throw new IllegalArgumentException("a tunnel has peer() or peers(), not both; put() these there");
                }
                return changing.table;
            }
            PeerTable table = new PeerTable(false);
            peers.forEach(table::put);
            return table;
        }

        private List<Address> endpointsOf(String... texts) {
            return Peer.checked(Arrays.stream(texts).map(Address::of).toList(), local.version());
        }
    }
}
