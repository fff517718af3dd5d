package io.millrace.policy.internal.qos;

import io.millrace.engine.Decision;
import io.millrace.qos.Colour;
import io.millrace.qos.internal.Marker;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A meter's settings. */
public record Metering(Scope scope, Marker marker, Treatment green, Treatment yellow, Treatment red) implements Limit {
    public static Metering of(Scope scope, Marker marker) {
        return new Metering(scope, marker, Treatment.PASS, Treatment.PASS, Treatment.DROP);
    }

    public Metering with(Scope newScope) {
        return new Metering(newScope, marker, green, yellow, red);
    }

    public Metering with(Marker newMarker) {
        return new Metering(scope, newMarker, green, yellow, red);
    }

    public Metering with(Colour colour, Treatment treatment) {
        Objects.requireNonNull(colour);
        return new Metering(
                scope,
                marker,
                colour == Colour.GREEN ? treatment : green,
                colour == Colour.YELLOW ? treatment : yellow,
                colour == Colour.RED ? treatment : red);
    }

    public void decide(Decision decision, long key) {
        if (scope.includes(decision)) {
            Binding.apply(this, decision, 0, key);
        }
    }

    @Override
    public Binding bind(Qos qos, @Nullable Binding predecessor) {
        return new BoundMeter(qos, this, (BoundMeter) predecessor);
    }

    Treatment treatment(Colour colour) {
        return colour == Colour.GREEN ? green : colour == Colour.YELLOW ? yellow : red;
    }
}
