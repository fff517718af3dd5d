package io.millrace.engine.internal.slowpath;

import io.millrace.engine.internal.conntrack.Dependencies;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.match.MatchContext;
import io.millrace.engine.internal.match.PrefixSet;
import io.millrace.engine.internal.match.SetWatchers;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.DropReason;
import org.jspecify.annotations.Nullable;

/** Tells matches which port a draft's packet is from, and makes its connection depend on the sets that they read. */
final class DraftContext implements MatchContext {
    /** One for each of a packet's addresses. After a translation there may be more, and then any change counts. */
    private static final int MAX_KEYS = 2;

    /** For the packet's reply. */
    final MatchContext ofReply = new MatchContext() {
        @Override
        public String sender() {
            return receiver();
        }

        @Override
        public void willRead(PrefixSet set, int version, long high, long low) {
            DraftContext.this.willRead(set, version, high, low);
        }
    };

    private final Draft draft;
    private final String uplink;
    private final Dependencies dependencies;
    private final long[] keys = new long[MAX_KEYS + 1];
    private int keyCount;

    DraftContext(Draft draft, Ports ports, Dependencies dependencies) {
        this.draft = draft;
        this.dependencies = dependencies;
        PortState port = ports.uplink();
        uplink = port == null ? "" : port.name();
    }

    void clear() {
        keyCount = 0;
    }

    /**
     * The ingress of a packet that has hairpinned is no port's id, so that it cannot pass for one of its receiver's
     * own.
     */
    @Override
    public String sender() {
        return nameOf(draft.topology.config(draft.evaluation.shape.ingress));
    }

    @Override
    public void willRead(PrefixSet set, int version, long high, long low) {
        set.watchers.add(dependencies, Dependencies::change);
        long key = SetWatchers.keyOf(version, high, low);
        for (int i = 0; i < keyCount; i++) {
            if (keys[i] == key) {
                return;
            }
        }
        if (keyCount < keys.length) {
            keys[keyCount++] = key;
        }
    }

    /** Comes after the layers, whose own keys cannot be merged as these can. */
    void addDependencies() {
        Evaluation evaluation = draft.evaluation;
        if (keyCount == 0 || draft.purpose == Draft.Purpose.ALONE) {
            return;
        }
        long all = keyCount > MAX_KEYS ? 0 : Dependencies.add(evaluation.dependencies, keys[0]);
        all = all == 0 ? 0 : Dependencies.add(all, keys[keyCount - 1]);
        all = all != 0 ? all : Dependencies.add(evaluation.dependencies, SetWatchers.ANY_ADDRESS);
        if (all == 0) {
            draft.drop(DropReason.TOO_MANY_ACTIONS);
        } else {
            evaluation.dependencies = all;
            evaluation.shape.flags |= Shape.HAS_DEPENDENCIES;
        }
    }

    private String receiver() {
        Evaluation evaluation = draft.evaluation;
        PortConfig sender = draft.topology.config(evaluation.shape.ingress);
        if (sender == null || evaluation.peer != null) {
            return nameOf(sender == null ? evaluation.first : evaluation.peer);
        }
        return nameOf(draft.wrapped > 0 ? null : draft.topology.neighbourOf(sender, evaluation.leaving.outermost()));
    }

    private String nameOf(@Nullable PortConfig port) {
        return port == null ? uplink : port.policy.name();
    }
}
