package io.millrace.fuzz.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** A property that is false, for {@link CampaignTest}. Its name keeps it out of the build's run and the command's. */
class PlantedFault {
    @Property(tries = 100)
    void fewerThanThreeNumbersAreOver100(@ForAll Dice dice) {
        List<Integer> seen = new ArrayList<>();
        for (int step = 0; step < 500 && dice.hasSteps(); step++) {
            int number = dice.nextInt(104);
            int noise = dice.nextInt();
            Dice.tell(() -> "add " + number + " with " + noise);
            seen.add(number);
            assertThat(seen.stream().filter(each -> each > 100).count()).isLessThan(3);
        }
    }
}
