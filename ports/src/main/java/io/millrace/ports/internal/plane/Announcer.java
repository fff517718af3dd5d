package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells each link which addresses are ours, so that neighbours' caches and switches' tables turn to us at once. It is
 * made on any thread, and then run by one worker, a few frames at a time.
 */
final class Announcer {
    /** RFC 5227, 1.1: ANNOUNCE_NUM and ANNOUNCE_INTERVAL. */
    private static final int ROUNDS = 2;

    private static final long ROUND_NANOS = 2_000_000_000;
    private static final int BATCH = 32;
    private static final long BATCH_NANOS = 16_000_000;

    private record Item(int link, Claim claim, long tags) {}

    private final List<Item> items = new ArrayList<>();
    private final Composer composer = new Composer();
    private int round;
    private int item;
    private int host;
    private long due;

    Announcer(Layout layout) {
        for (Side side : layout.sides) {
            for (Claim claim : side.ethernet ? side.claims.all : List.<Claim>of()) {
                claim.vlans().named().forEach(vlan -> items.add(new Item(side.index, claim, Ethernet.tagsOf(vlan))));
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
    int announce(Queues queues, Tally tally, long now) {
        if (now < due) {
            return 0;
        }
        int sent = 0;
        for (; sent < BATCH && item < items.size(); sent++) {
            send(items.get(item), queues, tally);
        }
        if (item < items.size()) {
            due = now + BATCH_NANOS;
        } else {
            item = 0;
            due = ++round < ROUNDS ? now + ROUND_NANOS : Long.MAX_VALUE;
        }
        return sent;
    }

    private void send(Item next, Queues queues, Tally tally) {
        Address first = next.claim.prefix().address();
        queues.send(
                next.link,
                composer.announcement(next.claim, next.tags, first.version(), first.high(), first.low() + host),
                0);
        tally.increment(next.link, Count.ANNOUNCED);
        if (++host == Claim.sizeOf(next.claim.prefix())) {
            host = 0;
            item++;
        }
    }
}
