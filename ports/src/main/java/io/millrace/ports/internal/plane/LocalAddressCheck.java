package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Wire;

/**
 * Recognises packets addressed to the gateway itself, which a router must not forward (RFC 1812, 5.2.3). Each worker
 * has one.
 */
final class LocalAddressCheck {
    private final Ethernet ethernet = new Ethernet();

    boolean isForGateway(LinkConfig config, long frame, int length) {
        if (!config.ethernet) {
            return length > 0 && isForUs(config, Memory.u8(frame) >>> 4, frame, length);
        }
        if (!ethernet.wrap(frame, length)) {
            return false;
        }
        int version = ethernet.type == Wire.TYPE_IPV4 ? 4 : ethernet.type == Wire.TYPE_IPV6 ? 6 : 0;
        return isForUs(config, version, ethernet.payload, ethernet.payloadBytes);
    }

    private static boolean isForUs(LinkConfig config, int version, long ip, int bytes) {
        for (Address ours : config.pingOnlyAddresses) {
            if (ours.version() == version && isDestination(ours, ip, bytes)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isDestination(Address address, long ip, int bytes) {
        if (address.version() == 4) {
            return bytes >= Wire.IPV4_BYTES && Memory.u32(ip + Wire.IPV4_DST) == address.low();
        }
        return bytes >= Wire.IPV6_BYTES
                && Memory.i64(ip + Wire.IPV6_DST + Long.BYTES) == address.low()
                && Memory.i64(ip + Wire.IPV6_DST) == address.high();
    }
}
