package io.millrace.policy.internal.qos;

import io.millrace.engine.Decision;
import io.millrace.engine.Match;
import io.millrace.policy.Per;
import io.millrace.qos.internal.Marker;
import io.millrace.qos.internal.Outlet;
import io.millrace.qos.internal.QueueLimits;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A shaper's settings. */
public record Shaping(Scope scope, Marker marker, @Nullable Marker port, QueueLimits limits, List<Selector> classes)
        implements Limit {
    public Shaping {
        if (port != null && scope.per() == Per.LAYER) {
            throw new IllegalArgumentException("a port rate is for sources or connections to share, and this shaper has"
                    + " one bucket; set 'per' to source or connection, or remove the port rate");
        }
        if (classes.size() >= Outlet.PRIORITIES) {
            throw new IllegalArgumentException("a shaper has at most 7 priority classes, not " + classes.size());
        }
    }

    public static Shaping of(Scope scope, Marker marker) {
        return new Shaping(scope, marker, null, QueueLimits.defaultFor(marker.committed.bitsPerSecond), List.of());
    }

    public Shaping with(Scope newScope) {
        return new Shaping(newScope, marker, port, limits, classes);
    }

    public Shaping with(QueueLimits newLimits) {
        return new Shaping(scope, marker, port, newLimits, classes);
    }

    public Shaping withPort(Marker newPort) {
        return new Shaping(scope, marker, newPort, limits, classes);
    }

    public Shaping withClasses(List<Match> matches) {
        return new Shaping(
                scope, marker, port, limits, matches.stream().map(Selector::new).toList());
    }

    public void decide(Decision decision) {

        if (scope.includes(decision)) {
            int rank = 0;
            while (rank < classes.size() && !classes.get(rank).selects(decision, scope.outbound())) {
                rank++;
            }
            Binding.apply(this, decision, rank, 0);
        }
    }

    @Override
    public Binding bind(Qos qos, @Nullable Binding predecessor) {
        return new BoundShaper(qos, this, (BoundShaper) predecessor);
    }
}
