package io.millrace.bench;

import static org.assertj.core.api.Assertions.assertThatCode;

import org.junit.jupiter.api.Test;

class SoakTest {
    @Test
    void aSmallSoakAccountsForEveryPacketAndEndsEmpty() {
        try (var soak = new Soak(16_384)) {
            soak.start();
            assertThatCode(soak::finish).doesNotThrowAnyException();
        }
    }
}
