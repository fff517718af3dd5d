package io.millrace.engine.internal.plan;

import io.millrace.engine.Action;
import io.millrace.engine.Address;
import io.millrace.engine.Step;
import io.millrace.vm.Program;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a {@link Step} holds. Layers make steps, and only the engine reads them. */
public record StepParts(
        Half request, Half reply, List<Address> addresses, boolean hidden, Step.@Nullable Senders senders) {
    @SuppressWarnings("NullAway.Init") // set by Step's static initialiser, so before there is any step to pass
    private static Function<Step, StepParts> access;

    /** What is done in one direction. */
    public record Half(Program program, @Nullable Action action) {}

    public static void grantAccess(Function<Step, StepParts> accessor) {
        access = accessor;
    }

    public static StepParts of(Step step) {
        return access.apply(step);
    }

    public Half half(boolean isReply) {
        return isReply ? reply : request;
    }

    /** Its address of one family, or null. */
    public @Nullable Address address(int ipVersion) {
        for (int i = 0; i < addresses.size(); i++) {
            if (addresses.get(i).version() == ipVersion) {
                return addresses.get(i);
            }
        }
        return null;
    }

    public boolean hears(int version, long high, long low) {
        return senders == null || senders.contains(version, high, low);
    }
}
