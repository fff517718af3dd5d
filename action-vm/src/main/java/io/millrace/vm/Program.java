package io.millrace.vm;

import io.millrace.parser.TunnelType;
import io.millrace.vm.internal.AddressMap;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Instruction;
import io.millrace.vm.internal.Opcode;
import io.millrace.vm.internal.Slot;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Verified microcode: it ends, and touches nothing but its packet and that packet's headroom. Immutable, and shared by
 * any number of threads. Two programs with the same instructions are equal.
 *
 * <pre>{@code
 * Program remark = Program.assemble("""
 *         if dst_port == 5060
 *           set ip.dscp 46
 *         end
 *         dec_ttl
 *         """);
 * }</pre>
 *
 * <p>An instruction whose header the packet lacks is skipped. Checksums are kept right. A program that reaches its end
 * forwards the packet.
 */
public final class Program {
    public static final int MAX_INSTRUCTIONS = 4096;
    public static final int MAX_OPERAND_BYTES = 256;
    public static final int MAX_NESTING = 32;

    static {
        Code.grantAccess(program -> program.code);
    }

    /** Forwards every packet unchanged. */
    public static final Program EMPTY = new Program(List.of());

    private final List<Instruction> instructions;
    private final int hash;
    private final Code code;

    Program(List<Instruction> verified) {
        instructions = verified;
        hash = verified.hashCode();
        code = new Code(verified);
    }

    public static Builder builder() {
        return new Builder();
    }

    /**
     * Reads microcode text: one instruction a line, with comments from {@code #}.
     *
     * @throws MicrocodeException naming the first line that is wrong
     */
    public static Program assemble(String text) {
        return Assembler.assemble(text);
    }

    /**
     * Runs programs one after another. Each part's operands follow those of the part before, with no padding, and its
     * {@code forward} ends only that part.
     *
     * @throws MicrocodeException if the whole is over a limit; each part counts as two more instructions
     */
    public static Program sequence(List<Program> parts) {
        Verifier verifier = new Verifier();
        for (Program part : parts) {
            verifier.add(() -> new Instruction.Plain(Opcode.PART, 0));
            part.instructions.forEach(instruction -> verifier.add(() -> instruction));
            verifier.add(() -> new Instruction.Plain(Opcode.END, 0));
        }
        return verifier.finish();
    }

    /** Text that assembles to an equal program. */
    public String disassemble() {
        StringBuilder text = new StringBuilder();
        int depth = 0;
        for (Instruction instruction : instructions) {
            Opcode opcode = instruction.opcode();
            depth -= opcode == Opcode.END || opcode == Opcode.ELSE ? 1 : 0;
            text.append("  ".repeat(depth)).append(instruction.text()).append('\n');
            depth += opcode.opensBlock() || opcode == Opcode.ELSE ? 1 : 0;
        }
        return text.toString();
    }

    /** How many bytes of operands a run needs. */
    public int operandBytes() {
        return code.operandBytes();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Program that && hash == that.hash && instructions.equals(that.instructions);
    }

    @Override
    public int hashCode() {
        return hash;
    }

    @Override
    public String toString() {
        return disassemble();
    }

    /**
     * Writes a program, an instruction a call, on one thread. A call that is wrong throws {@link MicrocodeException}
     * and adds nothing. Where a method takes a {@code group}, the form without one acts on the outermost.
     */
    public static final class Builder {
        private final Verifier verifier = new Verifier();

        private Builder() {}

        public Builder set(FieldRef field, Value value) {
            return add(() -> new Instruction.Assign(Slot.of(field), value.as(field.field())));
        }

        public Builder set(FieldRef field, long number) {
            return set(field, Value.of(number));
        }

        /** Sets a field to a literal such as {@code 192.0.2.1}. */
        public Builder set(FieldRef field, String literal) {
            return set(field, Value.of(literal));
        }

        /** The target must be at least as wide as the source. */
        public Builder copy(FieldRef from, FieldRef to) {
            return set(to, Value.of(from));
        }

        public Builder swap(FieldRef one, FieldRef other) {
            return add(() -> new Instruction.Swap(Slot.of(one), Slot.of(other)));
        }

        /** Adds an 802.1Q tag outside any others. It needs 4 bytes of headroom. */
        public Builder pushVlan(int id) {
            return pushVlan(0, Value.of(id));
        }

        public Builder pushVlan(int group, Value id) {
            return add(() -> new Instruction.PushVlan(group, id.as(Field.VLAN_ID)));
        }

        /** Removes the outermost tag. */
        public Builder popVlan() {
            return popVlan(0);
        }

        public Builder popVlan(int group) {
            return add(Opcode.POP_VLAN, group);
        }

        /** Removes every tag. */
        public Builder popVlans() {
            return popVlans(0);
        }

        public Builder popVlans(int group) {
            return add(Opcode.POP_VLANS, group);
        }

        /** Gives a bare IP packet an Ethernet header whose addresses are zero. It needs 14 bytes of headroom. */
        public Builder pushEthernet() {
            return add(Opcode.PUSH_ETHERNET, 0);
        }

        /** Leaves the bare IP packet, without tags or padding, and drops a frame that is not IP. */
        public Builder popEthernet() {
            return add(Opcode.POP_ETHERNET, 0);
        }

        /** Spends a hop, and drops a packet that has none to spend. */
        public Builder decrementTtl() {
            return decrementTtl(0);
        }

        public Builder decrementTtl(int group) {
            return add(Opcode.DEC_TTL, group);
        }

        /**
         * Drops what a router must not forward, whatever its connection: a frame to a broadcast or multicast MAC that
         * holds no IP multicast, and an ICMP error from a martian source.
         */
        public Builder checkHop() {
            return add(Opcode.CHECK_HOP, 0);
        }

        /** Marks congestion, if the packet's transport can take the mark (RFC 3168). */
        public Builder markCongestion() {
            return markCongestion(0);
        }

        public Builder markCongestion(int group) {
            return add(Opcode.MARK_CE, group);
        }

        /** Lowers the maximum segment size that a SYN offers. */
        public Builder clampMss(int bytes) {
            return clampMss(0, bytes);
        }

        public Builder clampMss(int group, int bytes) {
            return add(() -> new Instruction.Sized(Opcode.CLAMP_MSS, group, bytes));
        }

        /** Stops a longer IP packet as too big. An engine then fragments it or tells its sender. */
        public Builder checkMtu(int bytes) {
            return add(() -> new Instruction.Sized(Opcode.CHECK_MTU, 0, bytes));
        }

        /** Stops a longer IP packet only if it may be fragmented: IPv4 without DF, or IPv6 with a fragment header. */
        public Builder splitOver(int bytes) {
            return add(() -> new Instruction.Sized(Opcode.SPLIT_OVER, 0, bytes));
        }

        /** Puts the packet in a tunnel. It needs headroom for the outer headers. */
        public Builder wrap(Encapsulation outer) {
            return add(outer::instruction);
        }

        /** Takes the packet out of a tunnel, and drops one that is not in a tunnel of this type. */
        public Builder unwrap(TunnelType type) {
            return add(() -> new Instruction.Unwrap(type));
        }

        /**
         * Translates IPv6 to IPv4 (RFC 7915), leaving the TTL alone. The addresses are literals or operands.
         *
         * @param prefix an RFC 6052 prefix that gives the address of a router that sent an ICMP error, or null
         */
        public Builder toIpv4(Value source, Value destination, @Nullable String prefix) {
            return toIpv4(source, destination, prefix, Instruction.Translate.NO_MTU);
        }

        /** As the other form, and a translated "too big" promises no more than the IPv6 side's MTU allows. */
        public Builder toIpv4(Value source, Value destination, @Nullable String prefix, int ipv6Mtu) {
            return add(
                    () -> Literals.translation(Field.IPV4_SRC, source, destination, prefix, AddressMap.EMPTY, ipv6Mtu));
        }

        /** The reverse of {@link #toIpv4}. It needs up to 52 bytes of headroom. */
        public Builder toIpv6(Value source, Value destination, @Nullable String prefix) {
            return toIpv6(source, destination, prefix, Instruction.Translate.NO_MTU);
        }

        /** As the other form, and a translated "too big" promises no more than the IPv6 side's MTU. */
        public Builder toIpv6(Value source, Value destination, @Nullable String prefix, int ipv6Mtu) {
            return toIpv6(source, destination, prefix, ipv6Mtu, Map.of());
        }

        /** As the other forms, and an error from a router whose IPv4 address is in the map comes from its IPv6 one. */
        public Builder toIpv6(
                Value source, Value destination, @Nullable String prefix, int ipv6Mtu, Map<String, String> map) {
            Stream<String> pairs = map.entrySet().stream().map(pair -> pair.getKey() + "=" + pair.getValue());
            return add(() -> Literals.translation(
                    Field.IPV6_SRC, source, destination, prefix, Literals.addressMap(pairs), ipv6Mtu));
        }

        /** Opens a block that runs only if the condition holds. {@link #end} closes it. */
        public Builder when(Condition condition) {
            return add(condition::branch);
        }

        public Builder otherwise() {
            return add(Opcode.ELSE, 0);
        }

        public Builder end() {
            return add(Opcode.END, 0);
        }

        /** Ends the program, or its part of a sequence. */
        public Builder forward() {
            return add(Opcode.FORWARD, 0);
        }

        public Builder drop() {
            return add(Opcode.DROP, 0);
        }

        public Builder punt() {
            return add(Opcode.PUNT, 0);
        }

        /** Throws {@link MicrocodeException} if a block is still open. */
        public Program build() {
            return verifier.finish();
        }

        private Builder add(Opcode opcode, int group) {
            return add(() -> new Instruction.Plain(opcode, group));
        }

        private Builder add(Supplier<Instruction> instruction) {
            verifier.add(instruction);
            return this;
        }
    }
}
