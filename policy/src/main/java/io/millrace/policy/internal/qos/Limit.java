package io.millrace.policy.internal.qos;

import io.millrace.qos.internal.Marker;
import org.jspecify.annotations.Nullable;

/** A meter's or a shaper's settings: a value, with no state. */
sealed interface Limit permits Metering, Shaping {
    Scope scope();

    Marker marker();

    /** Gives it state on one port: that of its predecessor, a limit of the same class and scope, or else new. */
    Binding bind(Qos qos, @Nullable Binding predecessor);
}
