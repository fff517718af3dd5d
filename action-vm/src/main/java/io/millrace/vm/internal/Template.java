package io.millrace.vm.internal;

import io.millrace.parser.internal.Wire;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** A tunnel's outer headers, with zeros wherever a packet's own values will go. */
final class Template {
    static final int VXLAN_HAS_VNI = 0x08;

    private static final int MAX_BYTES = 512;
    private static final int GENEVE_HAS_CRITICAL = 0x40;
    private static final int GRE_HAS_KEY = 0x2000;
    /** Version 1, GTP, no optional fields; a G-PDU. */
    private static final int GTP_USER_DATA = 0x30ff;

    private static final int GTP_HAS_EXTENSION = 0x0400;

    /** Its position is its end. */
    final ByteBuffer headers = ByteBuffer.allocate(MAX_BYTES);

    final int proto;
    final int ipAt;
    final int ipPayloadAt;
    final int tunnelAt;

    Template(Wrap wrap) {
        if (wrap.srcMac() != Wrap.NONE) {
            mac(wrap.dstMac());
            mac(wrap.srcMac());
            u16(Links.etherType(wrap.local().version()));
        }
        ipAt = headers.position();
        ip(wrap);
        ipPayloadAt = headers.position();
        proto = switch (wrap.type()) {
            case VXLAN -> udp(Wire.VXLAN_PORT);
            case GENEVE -> udp(Wire.GENEVE_PORT);
            case GTPU -> udp(Wire.GTPU_PORT);
            case GUE -> udp(Wire.GUE_PORT);
            case GRE, NVGRE -> Wire.GRE;
            case IPIP -> 0;
        };
        tunnelAt = headers.position();
        tunnel(wrap);
    }

    /** With DF set, the id need not change (RFC 6864, 4.1). */
    private void ip(Wrap wrap) {
        if (wrap.local().version() == 4) {
            headers.putInt(0x45 << 24).putInt(Wire.IPV4_DF).putInt(wrap.ttl() << 24);
            headers.putInt((int) wrap.local().low()).putInt(0);
        } else {
            headers.putLong(wrap.ttl());
            headers.putLong(wrap.local().high()).putLong(wrap.local().low());
            headers.putLong(0).putLong(0);
        }
    }

    private int udp(int port) {
        headers.putInt(port).putInt(0);
        return Wire.UDP;
    }

    private void tunnel(Wrap wrap) {
        Source given = wrap.id();
        int id = given == null ? 0 : (int) given.low();
        switch (wrap.type()) {
            case VXLAN -> headers.putInt(VXLAN_HAS_VNI << 24).putInt(id << 8);
            case GENEVE -> geneve(wrap, id);
            case GTPU -> gtpu(wrap.session(), id);
            case GUE -> headers.putInt(0); // variant 0, a data message, no optional fields
            case NVGRE -> headers.putInt(GRE_HAS_KEY << 16 | Wire.TYPE_ETHERNET).putInt(id << 8);
            case GRE -> {
                if (given == null) {
                    headers.putInt(0);
                } else {
                    headers.putInt(GRE_HAS_KEY << 16).putInt(id);
                }
            }
            case IPIP -> {}
        }
    }

    private void gtpu(@Nullable SessionContainer session, int teid) {
        if (session == null) {
            headers.putInt(GTP_USER_DATA << 16).putInt(teid);
        } else {
            headers.putInt((GTP_USER_DATA | GTP_HAS_EXTENSION) << 16)
                    .putInt(teid)
                    .putLong(session.template());
        }
    }

    private void geneve(Wrap wrap, int vni) {
        int words = wrap.options().stream().mapToInt(Wrap.Option::bytes).sum() / 4;
        boolean critical = wrap.options().stream().anyMatch(option -> (option.type() & Wrap.OPTION_IS_CRITICAL) != 0);
        headers.putInt(words << 24 | (critical ? GENEVE_HAS_CRITICAL : 0) << 16);
        headers.putInt(vni << 8);
        for (Wrap.Option option : wrap.options()) {
            byte[] data = HexFormat.of().parseHex(option.hex());
            headers.putInt(option.optionClass() << 16 | option.type() << 8 | data.length / 4)
                    .put(data);
        }
    }

    private void mac(long mac) {
        u16((int) (mac >>> 32));
        headers.putInt((int) mac);
    }

    private void u16(int value) {
        headers.putShort((short) value);
    }
}
