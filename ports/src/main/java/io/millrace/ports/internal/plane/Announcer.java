package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import java.util.ArrayList;
import java.util.List;

/**
 * Sends gratuitous ARP and unsolicited neighbour advertisements for our addresses, so that neighbours' caches and
 * switches' tables point to us at once. Any thread may create it; one worker then runs it, a few frames at a time.
 */
final class Announcer {
    /** RFC 5227, 1.1: ANNOUNCE_NUM and ANNOUNCE_INTERVAL. */
    private static final int ROUNDS = 2;

    private static final long ROUND_NANOS = 2_000_000_000;
    private static final int BATCH = 32;
    private static final long BATCH_NANOS = 16_000_000;

    private record Item(int link, LocalPrefix local, long tags) {}

    private final List<Item> items = new ArrayList<>();
    private final DiscoveryWriter discoveryWriter = new DiscoveryWriter();
    private int round;
    private int item;
    private int host;
    private long due;

    Announcer(Topology topology) {
        for (LinkConfig config : topology.configs) {
            for (LocalPrefix local : config.ethernet ? config.localPrefixes.all : List.<LocalPrefix>of()) {
                // A one-to-one NAT may have a whole /64, whose announcements would never end.
                if (LocalPrefix.sizeOf(local.prefix()) <= LocalPrefix.MAX_ADDRESSES) {
                    config.vlansOf(local.vlans())
                            .forEach(vlan -> items.add(new Item(config.index, local, Ethernet.tagsOf(vlan))));
                }
            }
        }
        restart();
    }

    void restart() {
        round = item = host = 0;
        due = items.isEmpty() ? Long.MAX_VALUE : Long.MIN_VALUE;
    }

    long nextDeadline() {
        return due;
    }

    /** Returns how many it sent. */
    int announce(Queues queues, WorkerCounters counters, long now) {
        if (now < due) {
            return 0;
        }
        int sent = 0;
        for (; sent < BATCH && item < items.size(); sent++) {
            send(items.get(item), queues, counters);
        }
        if (item < items.size()) {
            due = now + BATCH_NANOS;
        } else {
            item = 0;
            due = ++round < ROUNDS ? now + ROUND_NANOS : Long.MAX_VALUE;
        }
        return sent;
    }

    private void send(Item next, Queues queues, WorkerCounters counters) {
        Address first = next.local.prefix().address();
        queues.send(
                next.link,
                discoveryWriter.announcement(next.local, next.tags, first.version(), first.high(), first.low() + host),
                0);
        counters.increment(next.link, DataplaneCounter.ANNOUNCED);
        if (++host == LocalPrefix.sizeOf(next.local.prefix())) {
            host = 0;
            item++;
        }
    }
}
