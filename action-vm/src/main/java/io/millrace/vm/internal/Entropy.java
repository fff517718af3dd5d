package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** Hashes that go on the wire. They have no key, so that a replay gives the same bytes on every run and machine. */
final class Entropy {
    /** 2^64 over the golden ratio. */
    private static final long MULTIPLIER = 0x9e37_79b9_7f4a_7c15L;

    private Entropy() {}

    /** Of the innermost flow. Fragments count only their addresses, so that a datagram's pieces take one path. */
    static int of(Packet packet) {
        long base = packet.address;
        Group group = packet.innermost();
        if (group.l3 == ABSENT) {
            return finish(mix(mix(0, i64(base + group.l2)), i32(base + group.l2 + Long.BYTES)));
        }
        return group.ipVersion == 4
                ? ofIpv4(i64(base + group.l3 + Wire.IPV4_SRC), ports(base, group))
                : ofIpv6(base + group.l3, ports(base, group));
    }

    static int ofIpv6(long header, int ports) {
        long source = mix(mix(0, i64(header + Wire.IPV6_SRC)), i64(header + Wire.IPV6_SRC + Long.BYTES));
        return finish(mix(
                mix(mix(source, i64(header + Wire.IPV6_DST)), i64(header + Wire.IPV6_DST + Long.BYTES)), ports));
    }

    static int ofIpv4(long addresses, int ports) {
        return finish(mix(mix(0, addresses), ports));
    }

    static int ofBytes(long address, int bytes, long seed) {
        long hash = mix(0, seed);
        int at = 0;
        for (; at + Long.BYTES <= bytes; at += Long.BYTES) {
            hash = mix(hash, i64(address + at));
        }
        for (; at < bytes; at++) {
            hash = mix(hash, u8(address + at));
        }
        return finish(hash);
    }

    private static int ports(long base, Group group) {
        if (group.l4 == ABSENT || group.isFragment()) {
            return 0;
        }
        if (Wire.hasPorts(group.proto)) {
            return i32(base + group.l4);
        }
        return group.echo == Tuple.NOT_ECHO ? 0 : u16(base + group.l4 + Wire.ICMP_ECHO_ID);
    }

    /** A product's upper half depends on all of the input, and the rotation brings it down for the next round. */
    private static long mix(long hash, long value) {
        return Long.rotateLeft((hash ^ value) * MULTIPLIER, 32);
    }

    private static int finish(long hash) {
        return (int) (hash * MULTIPLIER >>> 32);
    }
}
