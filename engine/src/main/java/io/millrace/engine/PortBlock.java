package io.millrace.engine;

import java.util.List;

/**
 * Says that a host has taken or freed a {@linkplain NatPool#withBlocks block} of outside ports. These events are all
 * that is needed to trace an outside port and a time to a subscriber.
 *
 * @param taken false if it was freed
 * @param timeNanos by the clock that the workers are given
 * @param port the name of the host's port
 * @param vlans the ids of the host's tags, outermost first
 * @param host its inside address
 * @param address the outside address
 */
public record PortBlock(
        boolean taken,
        long timeNanos,
        String port,
        List<Integer> vlans,
        Address host,
        Address address,
        int firstPort,
        int lastPort) {
    public PortBlock {
        vlans = List.copyOf(vlans);
    }
}
