package io.millrace.engine;

import java.util.List;
import java.util.Objects;

/**
 * The outside addresses and ports that {@link Decision#translateSource} may hand out. The leases belong to the engine, so pools
 * may overlap. Immutable: each setter returns a changed copy. A bad value is an {@link IllegalArgumentException}.
 */
public final class NatPool {
    /** Each that is used takes 32 KiB for its ports. */
    static final int MAX_ADDRESSES = 4096;

    /** As a limit of ports per source: none. */
    public static final int UNLIMITED = Integer.MAX_VALUE;

    /** As a size of block: ports are leased one by one. */
    public static final int NO_BLOCKS = 0;

    /** Who may send to an outside port (RFC 4787, section 5). */
    public enum Filtering {
        /** Only an endpoint to which the inside one has a connection. */
        ADDRESS_AND_PORT_DEPENDENT,
        /** Anyone, through {@link Decision#translateDestination}. */
        ENDPOINT_INDEPENDENT
    }

    private final PoolAddresses addresses;
    private final int firstPort;
    private final int lastPort;
    private final int portsPerSource;
    private final int blockPorts;
    private final Filtering filtering;

    /** Of prefixes of one family, with every port from 1024 up. */
    public static NatPool of(List<Prefix> prefixes) {
        return new NatPool(
                new PoolAddresses(prefixes), 1024, 0xffff, UNLIMITED, NO_BLOCKS, Filtering.ADDRESS_AND_PORT_DEPENDENT);
    }

    private NatPool(
            PoolAddresses addresses,
            int firstPort,
            int lastPort,
            int portsPerSource,
            int blockPorts,
            Filtering filtering) {
        if (firstPort < 1 || firstPort > lastPort || lastPort > 0xffff) {
            throw new IllegalArgumentException(
                    "ports must be a range within 1-65535, not %d-%d".formatted(firstPort, lastPort));
        }
        if (portsPerSource < 1) {
            throw new IllegalArgumentException("ports per source must be at least 1, not " + portsPerSource);
        }
        if (blockPorts != NO_BLOCKS && (lastPort + 1) / blockPorts <= (firstPort - 1) / blockPorts + 1) {
            throw new IllegalArgumentException(
                    "no block of %d ports, aligned to its size, lies within %d-%d; make it smaller, or widen the ports"
                            .formatted(blockPorts, firstPort, lastPort));
        }
        this.blockPorts = blockPorts;
        this.filtering = Objects.requireNonNull(filtering);
        this.addresses = addresses;
        this.firstPort = firstPort;
        this.lastPort = lastPort;
        this.portsPerSource = portsPerSource;
    }

    public NatPool withPorts(int first, int last) {
        return new NatPool(addresses, first, last, portsPerSource, blockPorts, filtering);
    }

    /** The most outside ports that one inside address may hold (RFC 6888, REQ-4). */
    public NatPool withPortsPerSource(int ports) {
        return new NatPool(addresses, firstPort, lastPort, ports, blockPorts, filtering);
    }

    /**
     * Gives each host whole blocks of so many ports, all on one address (RFC 6888, REQ-2). A block starts at a multiple
     * of its size, serves every protocol, and is freed with its last port. {@link Engine.Builder#onPortBlock} reports
     * both.
     */
    public NatPool withBlocks(int ports) {
        if (ports < 1) {
            throw new IllegalArgumentException("a block has at least 1 port, not " + ports);
        }
        return new NatPool(addresses, firstPort, lastPort, portsPerSource, ports, filtering);
    }

    public NatPool withFiltering(Filtering senders) {
        return new NatPool(addresses, firstPort, lastPort, portsPerSource, blockPorts, senders);
    }

    public int ipVersion() {
        return addresses.ipVersion;
    }

    /** How many addresses it has. */
    public int size() {
        return addresses.size;
    }

    public int firstPort() {
        return firstPort;
    }

    public int lastPort() {
        return lastPort;
    }

    public int portsPerSource() {
        return portsPerSource;
    }

    /** The size of its blocks, or {@link #NO_BLOCKS}. */
    public int blockPorts() {
        return blockPorts;
    }

    public Filtering filtering() {
        return filtering;
    }

    /** Takes the parts of an {@link Address}. */
    public boolean contains(int version, long high, long low) {
        return addresses.contains(version, high, low);
    }

    /** At attempt 0, the address that an inside host is paired with (RFC 4787, REQ-2); then the ones to fall back on. */
    public Address addressFor(long high, long low, int attempt) {
        long hash = (high * 31 + low) * 0x9e3779b97f4a7c15L;
        int first = (int) ((hash >>> 32) * addresses.size >>> 32);
        return addresses.get((first + attempt) % addresses.size);
    }

    public boolean permits(Address address, int port) {
        return port >= firstPort && port <= lastPort && contains(address.version(), address.high(), address.low());
    }
}
