package io.millrace.engine.internal.plan;

import io.millrace.engine.Address;
import io.millrace.vm.Program;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One effect of a layer on a connection: microcode for the direction of its first packet, and the inverse for replies.
 * Steps are shared among connections, which differ only in their operands.
 *
 * @param role what the engine must know about it beyond its microcode
 * @param addresses the step's own: a router's, from which to report an expired packet, or a tunnel's local end
 */
public record Step(Program request, Program reply, Role role, List<Address> addresses) {
    public enum Role {
        EDITS,
        /** The request goes into a tunnel, and the reply comes out. */
        WRAPS,
        UNWRAPS
    }

    public Step(Program request, Program reply) {
        this(request, reply, Role.EDITS, List.of());
    }

    public static Step of(String request, String reply) {
        return new Step(Program.assemble(request), Program.assemble(reply));
    }

    /** The same effect for a connection that begins from the other side. */
    public Step inverse() {
        Role opposite =
                switch (role) {
                    case EDITS -> Role.EDITS;
                    case WRAPS -> Role.UNWRAPS;
                    case UNWRAPS -> Role.WRAPS;
                };
        return new Step(reply, request, opposite, addresses);
    }

    public Step as(Role newRole) {
        return new Step(request, reply, newRole, addresses);
    }

    public Step at(List<Address> own) {
        return new Step(request, reply, role, List.copyOf(own));
    }

    public @Nullable Address address(int ipVersion) {
        for (int i = 0; i < addresses.size(); i++) {
            if (addresses.get(i).version() == ipVersion) {
                return addresses.get(i);
            }
        }
        return null;
    }
}
