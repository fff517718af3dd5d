package io.millrace.vm.internal;

import io.millrace.parser.Addresses;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.IpLiteral;
import io.millrace.vm.Field;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The {@code wrap} instruction. The two MACs may be {@link #NONE}. */
public record Wrap(
        WrapType type,
        @Nullable Source id,
        IpLiteral local,
        Source remote,
        long srcMac,
        long dstMac,
        boolean keepsLink,
        int ttl,
        List<Option> options,
        @Nullable SessionContainer session)
        implements Instruction {
    public static final long NONE = -1;

    static final int OPTION_HEADER_BYTES = 4;
    static final int OPTION_IS_CRITICAL = 0x80;

    private static final int MAX_OPTION_DATA_BYTES = 124;
    private static final int MAX_OPTIONS_BYTES = 252;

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
        String name = type.label();
        if (id == null) {
            require(type.idBits() == 0 || type == WrapType.GRE, name + " needs an id");
        } else {
            require(type.idBits() != 0, name + " has no id; remove it");
            require(id.slot() == null, "a tunnel's id is a literal or an operand, not a field");
            require(id.low() >>> type.idBits() == 0, name + " ids end at " + ((1L << type.idBits()) - 1));
        }
        require(session == null || type == WrapType.GTPU, "only gtpu has a QFI");
        require(remote.slot() == null, "a tunnel's remote address is a literal or an operand, not a field");
        require(!keepsLink || !type.carriesEthernet(), name + " carries the link header, so remove 'link keep'");
        require(!keepsLink || srcMac == NONE, "'link keep' keeps the frame's own MACs, so remove src_mac and dst_mac");
        require(ttl >= 1 && ttl <= 0xff, "ttl is 1 to 255, not " + ttl);
        require(options.isEmpty() || type == WrapType.GENEVE, "only geneve has options");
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
        StringBuilder text = new StringBuilder("wrap " + type.label());
        if (id != null) {
            text.append(" id ").append(id.text(Field.TUNNEL_ID));
        }
        if (session != null) {
            text.append(' ').append(session.text());
        }
        text.append(" src ").append(local).append(" dst ").append(remote.text(remoteField(local)));
        if (srcMac != NONE) {
            text.append(" src_mac ").append(Addresses.formatMac(srcMac));
            text.append(" dst_mac ").append(Addresses.formatMac(dstMac));
        }
        text.append(keepsLink ? " link keep" : "").append(" ttl ").append(ttl);
        for (Option option : options) {
            text.append(" option 0x%04x:0x%02x:%s".formatted(option.optionClass, option.type, option.hex));
        }
        return text.toString();
    }

    @Override
    public int operandEnd() {
        int idEnd = id == null ? 0 : id.operandEnd(Field.TUNNEL_ID);
        int qfiEnd = session == null ? 0 : session.operandEnd();
        return Math.max(remote.operandEnd(remoteField(local)), Math.max(idEnd, qfiEnd));
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new IllegalArgumentException(problem);
        }
    }
}
