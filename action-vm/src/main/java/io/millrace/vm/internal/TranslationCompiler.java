package io.millrace.vm.internal;

import static io.millrace.vm.internal.Expression.ZERO;
import static io.millrace.vm.internal.Expression.call;
import static io.millrace.vm.internal.Expression.constant;
import static io.millrace.vm.internal.RoutineWriter.DESCRIPTOR;
import static io.millrace.vm.internal.RoutineWriter.FRAME;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.internal.FieldCompiler.Value;
import io.millrace.vm.internal.Instruction.Translate;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Compiles {@code to_ipv4} and {@code to_ipv6}, for the packets of which the {@link Translator} changes only the IP header. */
final class TranslationCompiler {
    private static final int IPV6_GROWTH = Wire.IPV6_BYTES - Wire.IPV4_BYTES;

    private final RoutineWriter out;
    private final Specimen specimen;
    private final FieldCompiler fields;

    TranslationCompiler(RoutineWriter out, Specimen specimen, FieldCompiler fields) {
        this.out = out;
        this.specimen = specimen;
        this.fields = fields;
    }

    /** False if only the interpreter can take the step. */
    boolean compile(Translate to, int operandBase) {
        Group group = specimen.group(0);
        if (group.ipVersion == to.version()) {
            return true;
        }
        Specimen.State before = specimen.state();
        if ((group.proto != Wire.TCP && group.proto != Wire.UDP) || !specimen.apply(to)) {
            return false;
        }
        Specimen.State after = specimen.state();
        specimen.restore(before);
        fields.flush();
        requireOrdinary(specimen.group(0));
        Expression change = replaceHeader(specimen.group(0), to, operandBase);
        specimen.restore(after);
        fields.oweTransport(specimen.group(0), change.raw(Short.SIZE));
        return true;
    }

    /** The packet is not to be dropped, and needs neither a fragment header nor a new UDP checksum. */
    private void requireOrdinary(Group group) {
        if (group.proto == Wire.UDP) {
            fields.require(call("raw16", FRAME.plus(group.l4 + Wire.UDP_CHECKSUM)), Relation.NOT_EQUAL, ZERO);
        }
        if (group.ipVersion == 6) {
            fields.require(fields.ipBytes(group), Relation.AT_MOST, constant(Ip.MAX_LENGTH + IPV6_GROWTH));
            return;
        }
        fields.require(call("headroom", DESCRIPTOR), Relation.AT_LEAST, constant(IPV6_GROWTH));
        fields.require(call("ipv4HeaderError", FRAME.plus(group.l3)), Relation.EQUAL, ZERO);
        fields.require(fields.splittableBytes(group), Relation.AT_MOST, constant(Ip.MIN_IPV6_MTU - IPV6_GROWTH));
    }

    /** The new header ends where the old one did. Returns what it adds to the transport checksum. */
    private Expression replaceHeader(Group group, Translate to, int operandBase) {
        int growth = to.version() == 6 ? IPV6_GROWTH : -IPV6_GROWTH;
        Value source = Objects.requireNonNull(fields.load(to.source(), to.addressField(), operandBase));
        Value destination = Objects.requireNonNull(fields.load(to.destination(), to.addressField(), operandBase));
        Expression length = out.keep(fields.ipBytes(group).plus(group.l3 + growth));
        // Each header's new place overlaps the other's old one, so the MACs and tags wait in variables.
        List<Expression> link = new ArrayList<>();
        for (int at = 0; group.hasEthernet && at < group.etherTypeAt; at += Integer.BYTES) {
            link.add(out.keep(call("raw32", FRAME.plus(at))));
        }
        Expression ip = FRAME.plus(group.l3);
        Expression change = out.keep(
                to.version() == 6
                        ? call("toIpv6", ip, source.high(), source.low(), destination.high(), destination.low())
                        : call("toIpv4", ip, source.low(), destination.low()));
        out.assign(FRAME, call("resize", DESCRIPTOR, constant(growth), length, constant(group.hasEthernet ? 1 : 0)));
        for (int word = 0; word < link.size(); word++) {
            out.keep(call("put32", FRAME.plus((long) word * Integer.BYTES), link.get(word)));
        }
        if (group.hasEthernet) {
            out.keep(FieldCompiler.put(
                    FRAME.plus(group.etherTypeAt), Short.SIZE, constant(Links.etherType(to.version()))));
        }
        return change;
    }
}
