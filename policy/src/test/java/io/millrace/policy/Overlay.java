package io.millrace.policy;

import io.millrace.parser.TunnelType;
import io.millrace.testkit.Frame;

/** The hosts and endpoints of the tunnels' tests. */
final class Overlay {
    static final String HOST = "10.0.0.5:40000";
    static final String SERVER = "198.51.100.7:5000";
    static final String HOST6 = "[fd00::5]:40000";
    static final String SERVER6 = "[2001:db8:7::7]:5000";
    static final String LOCAL = "192.0.2.1";
    static final String PEER = "192.0.2.2";
    static final String OWN_MAC = "02:00:00:00:01:01";
    static final String GATEWAY_MAC = "02:00:00:00:01:fe";
    static final int VNI = 100;

    private Overlay() {}

    static Tunnel.Builder withoutPeers(TunnelType type, String local) {
        return Tunnel.builder(type, VNI, local).macs(OWN_MAC, GATEWAY_MAC);
    }

    static Tunnel.Builder tunnel(TunnelType type, String local, String peer) {
        return withoutPeers(type, local).peer("0.0.0.0/0", peer).peer("::/0", peer);
    }

    static Tunnel.Builder tunnel(TunnelType type) {
        return tunnel(type, LOCAL, PEER);
    }

    static Tunnel.Builder vxlan() {
        return tunnel(TunnelType.VXLAN);
    }

    static Frame wrapped(TunnelType type, String source, String destination, Frame inner) {
        return switch (type) {
            case VXLAN -> inner.inVxlan(source, destination, VNI);
            case GENEVE -> inner.inGeneve(source, destination, VNI);
            default -> inner.inNvgre(source, destination, VNI);
        };
    }

    static Frame fromPeer(Frame inner) {
        return inner.inVxlan(PEER, LOCAL, VNI);
    }

    /** Without the port. */
    static String address(String endpoint) {
        return endpoint.replaceFirst("^\\[(.*)]:\\d+$", "$1").replaceFirst("^([\\d.]+):\\d+$", "$1");
    }

    static int port(String endpoint) {
        return Integer.parseInt(endpoint.substring(endpoint.lastIndexOf(':') + 1));
    }
}
