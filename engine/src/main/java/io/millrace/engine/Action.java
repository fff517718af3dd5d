package io.millrace.engine;

import io.millrace.engine.internal.plan.ActionCall;
import io.millrace.engine.internal.plan.PolicedPacket;
import io.millrace.parser.DropReason;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/**
 * Java code that runs on every packet of a connection, where microcode will not do: to meter, count or copy. {@link Step#calling}
 * makes a step of it. Workers call it, several at once, so it must be thread-safe, and should neither block nor allocate. If it
 * throws, the packet is dropped as {@code LAYER_FAILED}. The engine's own RSTs and ICMP errors do not call it.
 */
@FunctionalInterface
public interface Action {
    /** Returns why to drop the packet, or null to let it go on. */
    @Nullable
    DropReason run(Call call);

    /** Whether it reads {@link PacketInfo#key}, which is then 8 bytes of its step's operands. */
    default boolean takesKey() {
        return false;
    }

    /**
     * Called once for each connection whose requests have this action, when its first packet has opened it. A
     * connection that is restored, installed or revalidated is not new. The key is as {@link PacketInfo#key}.
     */
    default void onOpen(long key) {}

    /** Whether it only looks at the packet, and so runs for an explanation too. */
    default boolean isCheck() {
        return false;
    }

    /**
     * An action that lets most packets go on untouched, such as a meter or a counter. Compiled code asks it directly, whereas for any
     * other action the packet is parsed, and the rest of its program is interpreted.
     */
    interface Policer extends Action {
        /**
         * Does all that {@link #run} would for a packet that may go on untouched. Otherwise it charges nothing and returns false, and
         * {@code run} gets the packet. It may be skipped for any packet, and the argument is valid only until it returns.
         */
        boolean tryConform(PacketInfo packet);

        /** Whether {@link #tryConform} reads {@link PacketInfo#connection}. That costs a cache miss, so otherwise it may be 0. */
        default boolean readsConnection() {
            return false;
        }
    }

    /** What is known of a packet without parsing it, as the action's step meets it. */
    sealed interface PacketInfo permits Call, PolicedPacket {
        /** Of the outermost IP packet; {@link Headers#ABSENT} if the frame is not IP. */
        int ipBytes();

        /** Of the outermost IP header; {@link Headers#ABSENT} if there is none. */
        int ipVersion();

        /** Of the outermost IP header, as {@link Address#high}. */
        long srcHigh();

        /** Of the outermost IP header, as {@link Address#low}. */
        long srcLow();

        /** What the connection gave an action that {@link #takesKey}; else 0. */
        long key();

        /** The same for all of a connection's life, and never another's; 0 for a packet that has none. */
        long connection();

        long nowNanos();

        /** The worker's number, from 0 and below {@link Engine.Builder#maxWorkers}. */
        int worker();
    }

    /** One packet as the action's step meets it. After the action returns, its methods throw {@link IllegalStateException}. */
    sealed interface Call extends PacketInfo permits ActionCall {
        /** Of the frame, after its Ethernet header and tags. */
        int payloadBytes();

        boolean isIcmpError();

        /**
         * Runs a program on the packet, and returns why that dropped it, or null.
         *
         * @throws IllegalArgumentException if it uses operands
         */
        @Nullable
        DropReason edit(Program program);

        /** Sends a copy out through a port's layers, to leave on that port. A mirror's copy is never copied again. */
        void mirror(String port);

        /**
         * Sends a copy through the connection's later steps, with these bytes in place of their first operands.
         *
         * @throws IllegalArgumentException if they have fewer
         */
        void fork(byte[] operands);
    }
}
