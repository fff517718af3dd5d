package io.millrace.ports.internal.plane;

import io.millrace.ports.LivePort;
import java.util.List;

/** Notices a link that has come back or moved to another interface, where switches must learn our MACs again. */
final class LinkWatch {
    private static final long INTERVAL_NANOS = 10_000_000;

    private enum State {
        DOWN,
        UP,
        FALLEN_BACK
    }

    private final LivePort[] links;
    private final State[] states;
    private long due = Long.MIN_VALUE;

    LinkWatch(List<Attachment> attachments) {
        links = attachments.stream().map(Attachment::link).toArray(LivePort[]::new);
        states = attachments.stream().map(each -> stateOf(each.link())).toArray(State[]::new);
    }

    boolean sawNewPath(long now) {
        if (now < due) {
            return false;
        }
        due = now + INTERVAL_NANOS;
        boolean found = false;
        for (int i = 0; i < links.length; i++) {
            State state = stateOf(links[i]);
            found |= state != states[i] && state != State.DOWN;
            states[i] = state;
        }
        return found;
    }

    private static State stateOf(LivePort link) {
        if (!link.isUp()) {
            return State.DOWN;
        }
        return link.isFallenBack() ? State.FALLEN_BACK : State.UP;
    }
}
