package io.millrace.ports.live;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.ports.LivePort;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpecTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            absent0                                | write packet:NAME
            dpdk:absent0                           | write packet:NAME
            packet:                                | 1 to 15 bytes
            packet:sixteen-bytes-00                | 1 to 15 bytes
            packet:absent%d                        | 1 to 15 bytes
            packet:..                              | 1 to 15 bytes
            packet:a b                             | 1 to 15 bytes
            failsafe:xdp:absent0                   | two halves
            failsafe:xdp:a0,packet:b0,packet:c0    | two halves
            failsafe:failsafe:xdp:a0,packet:b0     | write packet:NAME
            failsafe:tun:absent0,packet:absent1    | pairs only with tun
            failsafe:packet:absent0,packet:absent0 | can share an interface
            vhost-user:                            | names a file
            vhost-user:/absent/                    | names a file
            vhost-user:/absent/a:mtu=67            | from 68 to 65535
            vhost-user:/absent/a:mode=666          | :group=NAME
            vhost-user-client:/absent/a:group=kvm  | if it listens
            failsafe:vhost-user:/absent/a,tun:a0   | pairs only with tun
            """)
    void aBadSpecIsRefusedWithItsRemedy(String spec, String remedy) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> LivePort.open(spec, 1))
                .withMessageContainingAll(spec, remedy);
    }

    @Test
    void theMessageStaysOneShortLine() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> LivePort.open("packet:a\n\033[2J" + "b".repeat(100_000), 1))
                .withMessageMatching("[ -~]{1,200}");
    }

    @Test
    void queuesAreLimited() {
        for (int queues : new int[] {0, 129}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> LivePort.open("packet:absent0", queues))
                    .withMessage("queues must be 1 to 128, not " + queues);
        }
    }
}
