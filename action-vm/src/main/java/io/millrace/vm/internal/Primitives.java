package io.millrace.vm.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Wire;
import java.nio.ByteOrder;

/**
 * What compiled code calls. The JVM inlines each, with the constants that it is given. Every number is a long, so that an {@link
 * Expression} has one type. A set of packets stands for its first.
 */
final class Primitives {
    private Primitives() {}

    static long descriptor(Batch batch, long packets) {
        return batch.descriptor(Long.numberOfTrailingZeros(packets));
    }

    static long operands(long descriptor) {
        return Descriptor.operands(descriptor);
    }

    static void leave(Batch batch, long packets, long step) {
        batch.leave(packets, (int) step);
    }

    static long conforms(
            Batch batch,
            long descriptor,
            long call,
            long key,
            long ipVersion,
            long ipBytes,
            long srcHigh,
            long srcLow) {
        return batch.policers.conforms(descriptor, (int) call, key, (int) ipVersion, (int) ipBytes, srcHigh, srcLow)
                ? 1
                : 0;
    }

    static long frame(long descriptor) {
        return Descriptor.address(descriptor);
    }

    static long length(long descriptor) {
        return Descriptor.length(descriptor);
    }

    static long headroom(long descriptor) {
        return Descriptor.headroom(descriptor);
    }

    /** Moves the start of a packet forward by {@code growth}, and returns where it now is. */
    static long resize(long descriptor, long growth, long length, long ethernet) {
        Descriptor.resize(descriptor, (int) growth, (int) length, ethernet != 0);
        return Descriptor.address(descriptor);
    }

    static long get8(long at) {
        return Memory.u8(at);
    }

    static long get16(long at) {
        return Memory.u16(at);
    }

    static long get32(long at) {
        return Memory.u32(at);
    }

    static long get64(long at) {
        return Memory.i64(at);
    }

    // Writes take values in the machine's byte order, in which a one's complement sum works as well (RFC 1071, 2).
    // Each returns what it adds to a checksum: the old value less the new.

    static long raw16(long at) {
        return Memory.getChar(at);
    }

    static long raw32(long at) {
        return Integer.toUnsignedLong(Memory.getInt(at));
    }

    static long raw64(long at) {
        return Memory.getLong(at);
    }

    static long toRaw(long value, long bits) {
        return ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? value : Long.reverseBytes(value) >>> Long.SIZE - bits;
    }

    static long put16(long at, long raw) {
        long change = raw16(at) + (raw ^ 0xffff);
        Memory.putChar(at, (int) raw);
        return change;
    }

    static long put32(long at, long raw) {
        long change = raw32(at) + (raw ^ 0xffff_ffffL);
        Memory.putInt(at, (int) raw);
        return change;
    }

    static long put64(long at, long raw) {
        long old = raw64(at);
        Memory.putLong(at, raw);
        return (old >>> 32) + (old & 0xffff_ffffL) + (~raw >>> 32) + (~raw & 0xffff_ffffL);
    }

    static void put8(long at, long value) {
        Memory.put8(at, (int) value);
    }

    /** Folding gives 1 to 0xffff. Adding 1 before and taking it away after gives 0 to 0xfffe, as {@link Patch#moved} does. */
    static void moveChecksum(long at, long change) {
        Memory.putChar(at, Sums.fold(raw16(at) + change + 1) - 1);
    }

    /** 0 means that none was sent, and so a sum of 0 goes as 0xffff (RFC 768). */
    static void moveUdpChecksum(long at, long change) {
        if (raw16(at) != 0) {
            Memory.putChar(at, Sums.fold(raw16(at) + change));
        }
    }

    static void moveMacs(long from, long to) {
        long first = Memory.getLong(from);
        int rest = Memory.getInt(from + Long.BYTES);
        Memory.putLong(to, first);
        Memory.putInt(to + Long.BYTES, rest);
    }

    static long isParsedUdpPort(long port) {
        return Wire.isParsedUdpPort((int) port) ? 1 : 0;
    }

    /** The sign of the difference between two numbers of 128 bits. */
    static long compare(long high, long low, long otherHigh, long otherLow) {
        return high != otherHigh ? Long.compareUnsigned(high, otherHigh) : Long.compareUnsigned(low, otherLow);
    }

    /** The length of an IPv4 packet without DF, and otherwise 0. */
    static long splittableBytes(long ip) {
        return (Memory.u16(ip + Wire.IPV4_FRAGMENT) & Wire.IPV4_DF) == 0 ? Memory.u16(ip + Wire.IPV4_LENGTH) : 0;
    }

    /** 0 if the checksum of a header without options is right. */
    static long ipv4HeaderError(long ip) {
        return Sums.finish(raw32(ip) + raw32(ip + 4) + raw32(ip + 8) + raw32(ip + 12) + raw32(ip + 16));
    }

    // These two return what they add to a checksum as the writes do, but in the network's byte order.

    static long toIpv6(long ip, long srcHigh, long srcLow, long dstHigh, long dstLow) {
        return Sums.finish(TranslatedHeader.replaceIpv4(ip, srcHigh, srcLow, dstHigh, dstLow));
    }

    static long toIpv4(long ip, long src, long dst) {
        return Sums.finish(TranslatedHeader.replaceIpv6(ip, src, dst));
    }

    static long ipv4Entropy(long ip, long ports) {
        return Entropy.ofIpv4(Memory.i64(ip + Wire.IPV4_SRC), (int) ports);
    }

    static long ipv6Entropy(long ip, long ports) {
        return Entropy.ofIpv6(ip, (int) ports);
    }

    static void fillTemplate(
            Wrapper wrapper,
            long at,
            long innerBytes,
            long payloadType,
            long ecn,
            long entropy,
            long remoteHigh,
            long remoteLow,
            long operands) {
        wrapper.fill(
                at, (int) innerBytes, (int) payloadType, (int) ecn, (int) entropy, remoteHigh, remoteLow, operands);
    }
}
