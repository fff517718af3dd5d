package io.millrace.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.run.EventQueue.Event;
import org.junit.jupiter.api.Test;

class EventQueueTest {
    private final EventQueue events = new EventQueue();

    @Test
    void theFirstEndComesBeforeAReloadAndStays() {
        events.requestReload();
        events.end(Event.FAILED);
        events.end(Event.STOP);

        assertThat(events.take()).isEqualTo(Event.FAILED);
        assertThat(events.take()).isEqualTo(Event.FAILED);
    }

    @Test
    void waitingReloadsBecomeOneAndAnInterruptIsAStop() {
        events.requestReload();
        events.requestReload();

        assertThat(events.take()).isEqualTo(Event.RELOAD);
        Thread.currentThread().interrupt();
        assertThat(events.take()).isEqualTo(Event.STOP);
    }
}
