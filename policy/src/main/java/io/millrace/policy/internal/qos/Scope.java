package io.millrace.policy.internal.qos;

import io.millrace.engine.Match;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Passage;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.Per;
import java.util.Objects;

/** Which packets a layer limits, and which of them share a bucket. A layer is known by it from one policy to the next. */
public record Scope(boolean outbound, Selector selector, Per per) {
    static final int NOT_IP = -1;

    private static final long IPV4_MAPPED = 0xffffL << Integer.SIZE;

    public static Scope of(boolean outbound) {
        return new Scope(outbound, new Selector(Match.any()), Per.LAYER);
    }

    public Scope with(Match match) {
        return new Scope(outbound, new Selector(match), per);
    }

    public Scope with(Per sharing) {
        return new Scope(outbound, selector, Objects.requireNonNull(sharing));
    }

    static int ipBytes(Packet packet) {
        Group outermost = packet.groups[0];
        return packet.depth == 0 || outermost.l3 == Tuple.ABSENT || outermost.ipEnd == Tuple.ABSENT
                ? NOT_IP
                : outermost.ipEnd - outermost.l3;
    }

    boolean includes(Judgement judgement) {
        return judgement.hasIp() && selector.selects(judgement, outbound);
    }

    /** With {@link #keyLow}, the name of an IP packet's bucket. It reads the bytes: a rewrite leaves parsed values stale. */
    long keyHigh(Packet packet) {
        Group outermost = packet.groups[0];
        return per == Per.SOURCE && outermost.ipVersion == 6
                ? Memory.i64(packet.address + outermost.l3 + Wire.IPV6_SRC)
                : 0;
    }

    long keyLow(Packet packet, Passage passage) {
        if (per != Per.SOURCE) {
            return per == Per.CONNECTION ? passage.connection() : 0;
        }
        long header = packet.address + packet.groups[0].l3;
        return packet.groups[0].ipVersion == 6
                ? Memory.i64(header + Wire.IPV6_SRC + Long.BYTES)
                : IPV4_MAPPED | Memory.u32(header + Wire.IPV4_SRC);
    }
}
