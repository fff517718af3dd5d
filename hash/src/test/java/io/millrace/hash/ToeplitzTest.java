package io.millrace.hash;

import static io.millrace.hash.Tuples.tuple;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.util.HexFormat;
import java.util.SplittableRandom;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ToeplitzTest {
    private static final byte[] KEY =
            HexFormat.of().parseHex("6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa");

    private final Toeplitz standard = Toeplitz.withKey(KEY);

    @ParameterizedTest
    @CsvSource({
        "66.9.149.187, 2794, 161.142.100.80, 1766, 0x323e8fc2, 0x51ccc178",
        "199.92.111.2, 14230, 65.69.140.83, 4739, 0xd718262a, 0xc626b0ea",
        "24.19.198.95, 12898, 12.22.207.184, 38024, 0xd2d0a5de, 0x5c2b394a",
        "38.27.205.30, 48228, 209.142.163.6, 2217, 0x82989176, 0xafc7327f",
        "153.39.163.191, 44251, 202.188.127.2, 1303, 0x5d1809c5, 0x10e828a2",
        "3ffe:2501:200:1fff::7, 2794, 3ffe:2501:200:3::1, 1766, 0x2cc18cd5, 0x40207d3d",
        "3ffe:501:8::260:97ff:fe40:efab, 14230, ff02::1, 4739, 0x0f0c461c, 0xdde51bbf",
        "3ffe:1900:4545:3:200:f8ff:fe21:67cf, 44251, fe80::200:f8ff:fe21:67cf, 38024, 0x4b61e985, 0x02d1feef",
    })
    void matchesMicrosoftsVerificationSuite(
            String source,
            int sourcePort,
            String destination,
            int destinationPort,
            long addressesOnly,
            long withPorts) {
        var input = tuple(source, sourcePort, destination, destinationPort);
        assertThat(standard.hash(input, 0, input.capacity() - 4)).isEqualTo((int) addressesOnly);
        assertThat(standard.hash(input, 0, input.capacity())).isEqualTo((int) withPorts);
    }

    @Test
    void theSymmetricKeyHashesBothDirectionsAlike() {
        var symmetric = Toeplitz.symmetric();
        assertThat(symmetric.hash(tuple("66.9.149.187", 2794, "161.142.100.80", 1766), 0, 12))
                .isEqualTo(0x9fcc9fcc);
        assertThat(symmetric.hash(tuple("161.142.100.80", 1766, "66.9.149.187", 2794), 0, 12))
                .isEqualTo(0x9fcc9fcc);
    }

    @Test
    void aRandomKeySeparatesFlowsThatTheSymmetricKeyDoesNot() {
        var one = tuple("192.0.2.1", 1000, "198.51.100.1", 80);
        var other = tuple("192.0.2.2", 1003, "198.51.100.1", 80);
        assertThat(Toeplitz.symmetric().hash(one, 0, 12)).isEqualTo(0xc533c533);
        assertThat(Toeplitz.symmetric().hash(other, 0, 12)).isEqualTo(0xc533c533);
        var random = Toeplitz.random(12, new SplittableRandom(1));
        assertThat(random.hash(one, 0, 12)).isNotEqualTo(random.hash(other, 0, 12));
    }

    @Test
    void inputBeyondTheKeyOrTheBufferIsRefused() {
        var input = new UnsafeBuffer(new byte[37]);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> standard.hash(input, 0, 37))
                .withMessageContaining("covers 36");
        assertThatIndexOutOfBoundsException().isThrownBy(() -> standard.hash(input, 2, 36));
        assertThatIllegalArgumentException().isThrownBy(() -> Toeplitz.withKey(new byte[4]));
    }
}
