package io.millrace.fuzz.campaign;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CampaignTest {
    @TempDir
    Path folder;

    @Test
    void aFailureIsShrunkToItsLeastFormAndNamesItsSeed() throws Exception {
        assertThat(reportOfSeed(77))
                .contains("fuzz/run --seed 77 --only PlantedFault.fewerThanThreeNumbersAreOver100")
                .contains("shrunk to: [3 steps and 3 draws other than 0]")
                .contains("1. add 101 with 0", "2. add 101 with 0", "3. add 101 with 0");
    }

    @Test
    void aSeedReplaysItsOwnFailure() throws Exception {
        assertThat(found(reportOfSeed(77))).isEqualTo(found(reportOfSeed(77))).isNotEqualTo(found(reportOfSeed(78)));
    }

    private String reportOfSeed(long seed) throws Exception {
        var printed = new ByteArrayOutputStream();
        var campaign = new Campaign(new PrintStream(printed, true, UTF_8), folder.resolve("last-words"));
        Method property = PlantedFault.class.getDeclaredMethod("fewerThanThreeNumbersAreOver100", Dice.class);
        assertThat(campaign.run(List.of(property), seed, Duration.ZERO, 0)).isFalse();
        return printed.toString(UTF_8);
    }

    private static String found(String report) {
        return report.lines()
                .filter(line -> line.contains("found:"))
                .findFirst()
                .orElseThrow();
    }
}
