package io.millrace.cli.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QosReaderTest {
    @TempDir
    Path folder;

    /** The layer is on line 5, its direction on 6, and its further keys from 7 on. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    meter  | rate: 0bit; burst: 1                                      | 7  | from 1 bit/s
                    meter  | rate: 1bit; burst: 0                                      | 8  | a burst must be from 1
                    meter  | rate: 1bit; burst: 1GB                                    | 8  | whole kbit/s
                    meter  | rate: 1bit                                                | 5  | needs 'burst'
                    meter  | rate: 1bit; burst: 1; per: host                           | 9  | unknown per 'host'
                    meter  | rate: 2bit; burst: 1; peak_rate: 1bit; peak_burst: 1      | 9  | below the committed rate
                    meter  | rate: 1bit; burst: 1; peak_burst: 1                       | 5  | needs 'peak_rate'
                    meter  | rate: 1bit; burst: 1; red: mark                           | 9  | pass, drop or a new DSCP
                    meter  | rate: 1bit; burst: 1; red: {dscp: 64}                     | 9  | from 0 to 63
                    shaper | rate: 1bit; burst: 1; port_rate: 1bit; port_burst: 1      | 9  | set 'per'
                    shaper | rate: 1bit; burst: 1; ecn: {min: 2, max: 1}               | 9  | min <= max
                    shaper | rate: 1bit; burst: 1; ecn: {min: 1, probability: 5%}      | 9  | from 0 to 1
                    shaper | rate: 1bit; burst: 1; priorities: [{},{},{},{},{},{},{},{}] | 9 | at most 7
                    """)
    void aBadSettingIsRefusedAtItsLine(String layer, String keys, int line, String cause) {
        String text = "- " + layer + ":\n" + ("direction: out\n" + keys.replace("; ", "\n")).indent(4);

        assertThat(new Policies(folder).refusal(Policies.withLayers(text)))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause);
    }

    @Test
    void aTreatmentForAColourThatCannotOccurIsAWarning() throws IOException {
        String layer = "- meter: {direction: in, rate: 1mbit, burst: 1500, yellow: drop}";

        assertThat(new Policies(folder).warnings(Policies.withLayers(layer)))
                .singleElement()
                .asString()
                .contains("no packet is yellow");
    }
}
