package io.millrace.cli.run;

import org.jspecify.annotations.Nullable;

/**
 * Events that other threads send to the main thread. Pending reloads are merged into one, and the first event that ends
 * the process takes priority over everything else.
 */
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
            // The interrupt flag stays clear, or it would close the channels that the shutdown must write to.
            end(Event.STOP);
        }
        reload = false;
        return end != null ? end : Event.RELOAD;
    }
}
