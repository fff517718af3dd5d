package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.policy.internal.tunnel.Peer;
import io.millrace.policy.internal.tunnel.PeerTable;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link Tunnel}'s peers, which any thread may change one at a time, under traffic. A connection follows a change at
 * its next packet. Tunnels and engines may share one. A bad value is an {@link IllegalArgumentException}, and changes
 * nothing.
 *
 * <pre>{@code
 * Peers peers = Peers.overIpv4();
 * Tunnel tunnel = Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1").macs(own, gateway).peers(peers).build();
 * peers.put("10.0.1.7", "192.0.2.2");
 * }</pre>
 */
public final class Peers {
    final int ipVersion;
    final PeerTable table = new PeerTable(true);

    private Peers(int ipVersion) {
        this.ipVersion = ipVersion;
    }

    /** With none yet, for tunnels whose local address is IPv4. Inner prefixes may be of either family. */
    public static Peers overIpv4() {
        return new Peers(4);
    }

    public static Peers overIpv6() {
        return new Peers(6);
    }

    /**
     * Sends what is for an inner prefix to an endpoint, or to up to 1,024 that each get a copy, in place of any that it
     * had.
     *
     * @return false if it had these very endpoints
     * @throws IllegalStateException if the prefix is new, and there are 16,777,216
     */
    public boolean put(Prefix inner, List<Address> endpoints) {
        return table.put(inner, Peer.checked(List.copyOf(endpoints), ipVersion));
    }

    public boolean put(String innerPrefix, String... endpoints) {
        return put(
                Prefix.of(innerPrefix),
                Arrays.stream(endpoints).map(Address::of).toList());
    }

    /** Returns false if there was no such prefix. An endpoint that no other prefix has is heard no more. */
    public boolean remove(Prefix inner) {
        return table.remove(inner);
    }

    public boolean remove(String innerPrefix) {
        return remove(Prefix.of(innerPrefix));
    }

    /** The endpoints of exactly this prefix; empty if it has none. */
    public List<Address> get(Prefix inner) {
        return table.endpointsOf(inner);
    }

    /** How many prefixes there are. */
    public int size() {
        return table.size();
    }
}
