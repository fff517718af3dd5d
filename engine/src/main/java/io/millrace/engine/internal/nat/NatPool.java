package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The outside addresses and ports that one NAT layer may hand out. Immutable. */
public final class NatPool {
    /** Each that is used takes 32 KiB for its ports. */
    public static final int MAX_ADDRESSES = 4096;

    static final int UNLIMITED = Integer.MAX_VALUE;

    public final int ipVersion;
    final List<Address> addresses;
    final int firstPort;
    final int lastPort;
    final int portsPerSource;

    private final List<Prefix> prefixes;

    /** With every port from 1024 up. */
    public static NatPool of(List<Prefix> prefixes) {
        return new NatPool(prefixes, 1024, 0xffff, UNLIMITED);
    }

    private NatPool(List<Prefix> prefixes, int firstPort, int lastPort, int portsPerSource) {
        if (firstPort < 1 || firstPort > lastPort || lastPort > 0xffff) {
            throw new IllegalArgumentException(
                    "ports must be a range within 1-65535, not %d-%d".formatted(firstPort, lastPort));
        }
        if (portsPerSource < 1) {
            throw new IllegalArgumentException("ports per source must be at least 1, not " + portsPerSource);
        }
        this.prefixes = List.copyOf(prefixes);
        addresses = expand(prefixes);
        ipVersion = addresses.get(0).version();
        this.firstPort = firstPort;
        this.lastPort = lastPort;
        this.portsPerSource = portsPerSource;
    }

    public NatPool withPorts(int first, int last) {
        return new NatPool(prefixes, first, last, portsPerSource);
    }

    public NatPool withPortsPerSource(int ports) {
        return new NatPool(prefixes, firstPort, lastPort, ports);
    }

    public boolean contains(int version, long high, long low) {
        for (int i = 0; i < prefixes.size(); i++) {
            if (prefixes.get(i).contains(version, high, low)) {
                return true;
            }
        }
        return false;
    }

    /** The address that an inside host is paired with (RFC 4787, REQ-2), and then the ones to fall back on. */
    public Address addressFor(long high, long low, int attempt) {
        long hash = (high * 31 + low) * 0x9e3779b97f4a7c15L;
        int first = (int) ((hash >>> 32) * addresses.size() >>> 32);
        return addresses.get((first + attempt) % addresses.size());
    }

    boolean permits(Address address, int port) {
        return port >= firstPort && port <= lastPort && contains(address.version(), address.high(), address.low());
    }

    private static List<Address> expand(List<Prefix> prefixes) {
        if (prefixes.isEmpty()) {
            throw new IllegalArgumentException("a pool needs an address");
        }
        Set<Address> all = new LinkedHashSet<>();
        for (Prefix prefix : prefixes) {
            Address base = prefix.address();
            if (base.version() != prefixes.get(0).address().version()) {
                throw new IllegalArgumentException("a pool is IPv4 or IPv6, not both; use a layer for each");
            }
            int hostBits = (base.version() == 4 ? 32 : 128) - prefix.length();
            if (hostBits > 30 || all.size() + (1 << hostBits) > MAX_ADDRESSES) {
                throw new IllegalArgumentException(
                        "%s takes the pool past %d addresses".formatted(prefix, MAX_ADDRESSES));
            }
            for (int host = 0; host < 1 << hostBits; host++) {
                all.add(Address.of(base.version(), base.high(), base.low() + host));
            }
        }
        return new ArrayList<>(all);
    }
}
