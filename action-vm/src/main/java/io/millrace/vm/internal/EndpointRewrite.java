package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.getChar;
import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.put8;
import static io.millrace.hash.internal.Memory.putChar;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.hash.internal.Sums.fold;

import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The commonest programs, fused: NAT of one IPv4 endpoint, a hop and new MACs, or any of those. The address is operand
 * {@code $0} and the port {@code $4}. It writes the same bytes as the interpreter, which a property test holds it to.
 *
 * <p>Words are added in the machine's byte order, which a one's complement sum permits (RFC 1071, 2). A checksum moves
 * by {@code old - new}, so nothing is complemented twice. Folding gives 1 to 0xffff, the range that UDP sends; adding 1
 * before and taking it away after gives 0 to 0xfffe, the range of the others.
 */
public final class EndpointRewrite {
    private static final boolean LITTLE = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
    private static final int IP = Wire.ETHERNET_BYTES;
    private static final int TRANSPORT = IP + Wire.IPV4_BYTES;
    private static final int PORT_OPERAND = 4;
    private static final int UNCHANGED = 0;

    private final int addressAt;
    private final int portAt;
    private final int hops;
    private final int leastTtl;
    /** What the hop adds to the IP checksum, and the 1 that shifts its range. */
    private final int ipBias;

    private final boolean setsMacs;
    private final long keepFirst8;
    private final long macsFirst8;
    private final int keepLast4;
    private final int macsLast4;

    private EndpointRewrite(Map<Field, Source> sets, int hops) {
        addressAt = offsetOf(sets, Field.IPV4_SRC, IP + Wire.IPV4_SRC, Field.IPV4_DST, IP + Wire.IPV4_DST);
        portAt = offsetOf(sets, Field.SRC_PORT, TRANSPORT + Wire.SRC_PORT, Field.DST_PORT, TRANSPORT + Wire.DST_PORT);
        this.hops = hops;
        leastTtl = 2 * hops;
        ipBias = 1 + (LITTLE ? hops : hops << 8);

        ByteBuffer macs = ByteBuffer.allocate(Wire.ETH_TYPE);
        ByteBuffer written = ByteBuffer.allocate(Wire.ETH_TYPE);
        for (Field field : List.of(Field.ETH_DST, Field.ETH_SRC)) {
            Source source = sets.get(field);
            long mac = source == null ? 0 : source.low();
            int mask = source == null ? 0 : -1;
            macs.putShort((short) (mac >>> 32)).putInt((int) mac);
            written.putShort((short) mask).putInt(mask);
        }
        setsMacs = sets.containsKey(Field.ETH_DST) || sets.containsKey(Field.ETH_SRC);
        macsFirst8 = macs.order(ByteOrder.nativeOrder()).getLong(0);
        macsLast4 = macs.getInt(Long.BYTES);
        keepFirst8 = ~written.order(ByteOrder.nativeOrder()).getLong(0);
        keepLast4 = ~written.getInt(Long.BYTES);
    }

    /**
     * Rewrites an untagged Ethernet frame with a 20-byte IPv4 header and unfragmented TCP or UDP that is neither RoCE
     * nor a tunnel, to a unicast MAC. The caller has checked all that.
     *
     * @param operands the first 8 operand bytes, in the machine's order
     * @return false, with nothing changed, if the TTL would expire
     */
    public boolean apply(long frame, long operands, boolean tcp) {
        int ttl = u8(frame + IP + Wire.IPV4_TTL);
        if (ttl < leastTtl) {
            return false;
        }
        if ((addressAt | hops) != 0) {
            long change = addressAt == UNCHANGED ? 0 : translate(frame, operands, tcp);
            long checksum = frame + IP + Wire.IPV4_CHECKSUM;
            put8(frame + IP + Wire.IPV4_TTL, ttl - hops);
            putChar(checksum, fold(change + (getChar(checksum) + ipBias)) - 1);
        }
        if (setsMacs) {
            putLong(frame, getLong(frame) & keepFirst8 | macsFirst8);
            putInt(frame + Long.BYTES, getInt(frame + Long.BYTES) & keepLast4 | macsLast4);
        }
        return true;
    }

    /** Whether these operands would send UDP to a port that the parser looks inside. */
    boolean makesParsedUdp(long operandsAddress) {
        return portAt == TRANSPORT + Wire.DST_PORT && Wire.isParsedUdpPort(u16(operandsAddress + PORT_OPERAND));
    }

    /** Returns what the new address adds to a checksum. */
    private long translate(long frame, long operands, boolean tcp) {
        int address = (int) (LITTLE ? operands : operands >>> 32);
        long change = Integer.toUnsignedLong(getInt(frame + addressAt)) + Integer.toUnsignedLong(~address);
        putInt(frame + addressAt, address);
        long withPort = change;
        if (portAt != UNCHANGED) {
            int port = (int) (operands >>> (LITTLE ? 32 : 16));
            withPort += getChar(frame + portAt) + (~port & 0xffff);
            putChar(frame + portAt, port);
        }
        int bias = tcp ? 1 : 0;
        long at = frame + TRANSPORT + (tcp ? Wire.TCP_CHECKSUM : Wire.UDP_CHECKSUM);
        int checksum = getChar(at) + bias;
        if (checksum != 0) { // only UDP's can be absent
            putChar(at, fold(withPort + checksum) - bias);
        }
        return change;
    }

    static @Nullable EndpointRewrite match(List<Step> steps) {
        Map<Field, Source> sets = new EnumMap<>(Field.class);
        int hops = 0;
        for (Step step : steps) {
            if (step.opcode == Opcode.CHECK_HOP && !sets.containsKey(Field.ETH_DST)) {
                continue; // it passes every frame that this class is given
            }
            if (step.instruction.equals(new Instruction.Plain(Opcode.DEC_TTL, 0))) {
                hops++;
            } else if (!(step.instruction instanceof Instruction.Assign set)
                    || !fits(set, step.operandBase)
                    || sets.put(set.target().field(), set.source()) != null) {
                return null;
            }
        }
        boolean src = sets.containsKey(Field.IPV4_SRC);
        boolean dst = sets.containsKey(Field.IPV4_DST);
        boolean oneSide = !(src && dst)
                && (src || !sets.containsKey(Field.SRC_PORT))
                && (dst || !sets.containsKey(Field.DST_PORT));
        return oneSide && hops <= 1 ? new EndpointRewrite(sets, hops) : null;
    }

    private static boolean fits(Instruction.Assign set, int operandBase) {
        Source source = set.source();
        return set.target().group() == 0
                && switch (set.target().field()) {
                    case ETH_SRC, ETH_DST -> source.isLiteral();
                    case IPV4_SRC, IPV4_DST -> source.isOperand() && operandBase + source.offset() == 0;
                    case SRC_PORT, DST_PORT -> source.isOperand() && operandBase + source.offset() == PORT_OPERAND;
                    default -> false;
                };
    }

    private static int offsetOf(Map<Field, Source> sets, Field src, int srcAt, Field dst, int dstAt) {
        return sets.containsKey(src) ? srcAt : sets.containsKey(dst) ? dstAt : UNCHANGED;
    }
}
