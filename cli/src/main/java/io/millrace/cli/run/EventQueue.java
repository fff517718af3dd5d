package io.millrace.cli.run;

import org.jspecify.annotations.Nullable;

/** What other threads ask of the main one. Reloads that wait become one, and the first end comes before all else. */
final class EventQueue {
    enum Event {
        RELOAD,
        STOP,
        HANDED_OVER,
        FAILED
    }

    private boolean reload;
    private @Nullable Event end;

    synchronized void requestReload() {
        reload = true;
        notifyAll();
    }

    synchronized void end(Event why) {
        if (end == null) {
            end = why;
            notifyAll();
        }
    }

    synchronized boolean hasEnded() {
        return end != null;
    }

    /** Waits for the next event. An interrupt is a stop. */
    synchronized Event take() {
        try {
            while (end == null && !reload) {
                wait();
            }
        } catch (InterruptedException e) {
            end(Event.STOP); // and the flag stays clear, or it would close the files that the stop must write
        }
        reload = false;
        return end != null ? end : Event.RELOAD;
    }
}
