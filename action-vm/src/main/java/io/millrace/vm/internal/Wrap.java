package io.millrace.vm.internal;

import io.millrace.parser.Addresses;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.vm.Field;
import java.util.List;
import java.util.Locale;

/** The {@code wrap} instruction. The id and the two MACs may be {@link #NONE}. */
public record Wrap(
        TunnelType type,
        long id,
        IpLiteral local,
        Source remote,
        long srcMac,
        long dstMac,
        int ttl,
        List<Option> options)
        implements Instruction {
    public static final long NONE = -1;

    static final int OPTION_HEADER_BYTES = 4;
    static final int OPTION_IS_CRITICAL = 0x80;

    private static final int MAX_OPTION_DATA_BYTES = 124;
    private static final int MAX_OPTIONS_BYTES = 252;
    private static final int MAX_VNI = 0xff_ffff;

    /** A Geneve option (RFC 8926, 3.5), with its data in hex. */
    public record Option(int optionClass, int type, String hex) {
        public Option {
            require(optionClass >>> 16 == 0 && type >>> 8 == 0, "an option's class has 16 bits, and its type 8");
            require(
                    hex.length() % 8 == 0 && hex.length() / 2 <= MAX_OPTION_DATA_BYTES,
                    "an option's data is a multiple of 4 bytes, up to " + MAX_OPTION_DATA_BYTES);
        }

        int bytes() {
            return OPTION_HEADER_BYTES + hex.length() / 2;
        }
    }

    public Wrap {
        String name = label(type);
        require(type != TunnelType.NONE && type != TunnelType.VXLAN_GPE, "there is no wrapping in " + name);
        require(id == NONE || type != TunnelType.IPIP, "ipip has no id; remove it");
        require(id != NONE || type == TunnelType.IPIP || type == TunnelType.GRE, name + " needs an id");
        require(id <= MAX_VNI || type == TunnelType.GRE || type == TunnelType.GTPU, name + " ids end at " + MAX_VNI);
        require(remote.slot() == null, "a tunnel's remote address is a literal or an operand, not a field");
        require(ttl >= 1 && ttl <= 0xff, "ttl is 1 to 255, not " + ttl);
        require(options.isEmpty() || type == TunnelType.GENEVE, "only geneve has options");
        require(
                options.stream().mapToInt(Option::bytes).sum() <= MAX_OPTIONS_BYTES,
                "geneve has room for " + MAX_OPTIONS_BYTES + " bytes of options");
    }

    public static Field remoteField(IpLiteral local) {
        return local.version() == 4 ? Field.IPV4_DST : Field.IPV6_DST;
    }

    public static String label(TunnelType type) {
        return type.name().toLowerCase(Locale.ROOT);
    }

    @Override
    public Opcode opcode() {
        return Opcode.WRAP;
    }

    @Override
    public String text() {
        StringBuilder text = new StringBuilder("wrap " + label(type));
        if (id != NONE) {
            text.append(" id ").append(id);
        }
        text.append(" src ").append(local).append(" dst ").append(remote.text(remoteField(local)));
        if (srcMac != NONE) {
            text.append(" src_mac ").append(Addresses.formatMac(srcMac));
            text.append(" dst_mac ").append(Addresses.formatMac(dstMac));
        }
        text.append(" ttl ").append(ttl);
        for (Option option : options) {
            text.append(" option 0x%04x:0x%02x:%s".formatted(option.optionClass, option.type, option.hex));
        }
        return text.toString();
    }

    @Override
    public int operandEnd() {
        return remote.operandEnd(remoteField(local));
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new IllegalArgumentException(problem);
        }
    }
}
