package io.millrace.vm.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;

/**
 * What follows the quoted IP header of an ICMP error, on its way to the other family.
 *
 * <pre>
 *  | IP | ICMP | quoted IP | quoted data | padding | extensions (RFC 4884) |
 *                          start         dataEnd   extensionsAt            end
 * </pre>
 *
 * Extensions follow a quote of at least 128 bytes, which is padded to whole units of 4 bytes in IPv4 and 8 in IPv6. The
 * quoted header changes size, so the padding does too. A packet grows only at its front: the extensions stay where they
 * are, and the data moves.
 *
 * <p>An error that would be too long loses the end of its quote first, and then the end of its extensions.
 */
final class ErrorBody {
    private static final int MIN_PADDED_BYTES = 128;
    private static final int MAX_UNITS = 0xff;

    /** Past the last byte of quoted data that is kept. */
    int dataEnd;
    /** Past the last byte of the error that is kept. */
    int end;
    /** How far the data moves toward the front. */
    int shift;
    /** The new length attribute: the padded quote in the new family's units, or 0 without extensions. */
    int units;

    private int start;
    private int extensionsAt;
    private int oldEnd;

    /** Plans the body of an error whose ICMP header goes from {@code old} to {@code header}. */
    void plan(Group error, Group quote, long old, long header, int quotedHeaderBytes) {
        boolean toIpv6 = error.ipVersion == 4;
        // Such an error crosses any path: IPv6 carries 1,280 bytes (RFC 4443, 2.4), and IPv4 is sent without DF.
        int room = Ip.MIN_IPV6_MTU - Wire.IPV6_BYTES - Wire.ICMP_BYTES;
        int paddedBytes = IcmpMessages.paddedQuoteBytes(old, error.ipVersion);
        start = quote.ipPayload;
        oldEnd = error.ipEnd;
        extensionsAt = quote.l3 + paddedBytes;
        boolean extended =
                paddedBytes >= MIN_PADDED_BYTES && extensionsAt >= start + Wire.ICMP_BYTES && extensionsAt < oldEnd;
        if (!extended || !IcmpMessages.takesExtensions(header, toIpv6 ? 6 : 4)) {
            dataEnd = end = Math.min(extended ? extensionsAt : oldEnd, start + room - quotedHeaderBytes);
            shift = units = 0;
            return;
        }
        int unit = toIpv6 ? 8 : 4;
        int extensionBytes = Math.min(oldEnd - extensionsAt, room - MIN_PADDED_BYTES);
        int mostQuoted = Math.min(room - extensionBytes, MAX_UNITS * unit) / unit * unit;
        dataEnd = Math.min(Math.min(extensionsAt, quote.ipEnd), start + mostQuoted - quotedHeaderBytes);
        int padded = Math.max(MIN_PADDED_BYTES, (quotedHeaderBytes + dataEnd - start + unit - 1) / unit * unit);
        end = extensionsAt + extensionBytes;
        shift = padded - quotedHeaderBytes - (extensionsAt - start);
        units = padded / unit;
    }

    /** Its new size. */
    int bytes() {
        return end - start + shift;
    }

    /** Whether any of it moves or is cut off, which the checksum can follow only with all of it at hand. */
    boolean changes() {
        return units != 0 || end < oldEnd;
    }

    /** Moves the data, which may overwrite the old quoted header. */
    void write(long base, Patch patch) {
        patch.removed(base + end, oldEnd - end);
        if (units != 0) {
            patch.removed(base + start, extensionsAt - start);
            Memory.copy(base + start, base + start - shift, dataEnd - start);
            Memory.fill(base + dataEnd - shift, extensionsAt - (dataEnd - shift), 0);
            patch.inserted(base + start - shift, extensionsAt - (start - shift));
        }
    }
}
