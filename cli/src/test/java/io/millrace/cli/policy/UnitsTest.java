package io.millrace.cli.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
    @ParameterizedTest
    @CsvSource({"80kbit, 80000", "1.5 Mbit/s, 1500000", "400GBIT, 400000000000", "8bit, 8"})
    void ratesAreInPowersOfTen(String text, long bits) {
        assertThat(Units.bitsPerSecond(value(text))).isEqualTo(bits);
    }

    @ParameterizedTest
    @ValueSource(strings = {"80", "80kbps", "-1kbit", "1,5mbit", "0.5bit", "99999999999999gbit"})
    void anAmbiguousOrImpossibleRateIsRefused(String text) {
        assertThatThrownBy(() -> Units.bitsPerSecond(value(text)))
                .isInstanceOf(PolicyLineException.class)
                .hasMessageContaining("'" + text + "'");
    }

    @ParameterizedTest
    @CsvSource({"1500, 1500", "64kB, 64000", "64KiB, 65536", "0.5 MiB, 524288"})
    void sizesAreInBytes(String text, long bytes) {
        assertThat(Units.bytes(value(text))).isEqualTo(bytes);
    }

    @Test
    void aReferenceMustNameAPort() {
        Context context = new Context();
        context.declarePort("tap");

        assertThat(context.portName(value("tap"))).isEqualTo("tap");
        assertThatThrownBy(() -> context.portName(value("tpa")))
                .hasMessageStartingWith("no port is named 'tpa'; did you mean 'tap'?");
    }

    private static Value value(String text) {
        return new Value("key", 1, new Node.Scalar(1, text, false));
    }
}
