package io.millrace.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.run.Inbox.Event;
import org.junit.jupiter.api.Test;

class InboxTest {
    private final Inbox inbox = new Inbox();

    @Test
    void theFirstEndComesBeforeAReloadAndStays() {
        inbox.askForReload();
        inbox.end(Event.FAILED);
        inbox.end(Event.STOP);

        assertThat(inbox.take()).isEqualTo(Event.FAILED);
        assertThat(inbox.take()).isEqualTo(Event.FAILED);
    }

    @Test
    void waitingReloadsBecomeOneAndAnInterruptIsAStop() {
        inbox.askForReload();
        inbox.askForReload();

        assertThat(inbox.take()).isEqualTo(Event.RELOAD);
        Thread.currentThread().interrupt();
        assertThat(inbox.take()).isEqualTo(Event.STOP);
    }
}
