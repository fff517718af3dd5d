package io.millrace.ipfix.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LedgerTest {
    private final Ledger ledger = new Ledger();

    @Test
    void anEntryThatTwoRoundsMissIsDroppedAndItsRoomIsUsedAgain() {
        for (long id = 1; id <= 10_000; id++) {
            ledger.setCounts(ledger.add(id, 0), true, id, 2 * id);
        }
        ledger.endRound();
        visitEvenIds();
        assertThat(ledger.size()).isEqualTo(10_000);
        visitEvenIds();
        assertThat(ledger.size()).isEqualTo(5000);

        for (long id = 10_001; id <= 15_000; id++) {
            int entry = ledger.add(id, 0);
            assertThat(entry).isLessThan(10_000);
            ledger.setCounts(entry, true, 0, 0);
        }
        visitEvenIds();
    }

    private void visitEvenIds() {
        for (long id = 2; id <= 10_000; id += 2) {
            assertThat(ledger.octets(ledger.find(id, 0), true)).isEqualTo(2 * id);
        }
        ledger.endRound();
    }
}
