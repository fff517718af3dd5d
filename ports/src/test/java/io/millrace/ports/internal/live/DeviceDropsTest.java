package io.millrace.ports.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.internal.live.linux.Nic;
import org.junit.jupiter.api.Test;

class DeviceDropsTest {
    @Test
    void countsOnlyItsOwnDevicesNewDropsAndOutlivesAReset() {
        var drops = new DeviceDrops(card(1, 100), Nic::missed);
        assertThat(drops.take(card(1, 130))).isEqualTo(30);
        assertThat(drops.take(card(2, 900))).isZero();
        assertThat(drops.take(null)).isZero();
        assertThat(drops.take(card(1, 0))).isZero();
        assertThat(drops.take(card(1, 5))).isEqualTo(5);
    }

    private static Nic card(int index, long missed) {
        return new Nic(index, 1, 0, 1500, 0, "", 0, 0, 0, 0, missed);
    }
}
