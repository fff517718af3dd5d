package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WrongTimeTest extends Rig {
    private static final int DAY = 86_400;

    @Test
    void expiryGoesOnAfterOneTimeFarInTheFuture() {
        start(DENY_IN);
        poll();
        pass(DAY);
        out(udp(1));
        pass(-DAY);
        out(REQUEST);
        pass(1);
        poll();
        pass(100);
        in(REPLY).leaves("lan");
        pass(121);
        poll();
        assertThat(open()).isZero();
    }

    @Test
    void oneTimeFarInThePastAgesNothing() {
        start(DENY_IN);
        out(REQUEST);
        pass(-DAY);
        out(udp(1));
        poll();
        pass(DAY);
        poll();
        assertThat(open()).isEqualTo(2);
    }
}
