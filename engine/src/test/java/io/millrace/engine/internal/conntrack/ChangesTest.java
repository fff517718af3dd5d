package io.millrace.engine.internal.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ChangesTest {
    private final Changes changes = new Changes(193);

    @Test
    void marksAreFoundInOrderOnceEachUntilTheyAreCleared() {
        assertThat(marked()).isEmpty();
        IntStream.of(192, 64, 0, 63, 5, 64, 65).forEach(changes::mark);
        assertThat(marked()).containsExactly(0, 5, 63, 64, 65, 192);

        IntStream.of(0, 64, 192, 7).forEach(changes::clear);
        assertThat(marked()).containsExactly(5, 63, 65);
    }

    private IntStream marked() {
        changes.beginPass();
        return IntStream.generate(changes::next)
                .takeWhile(index -> index != Changes.NONE)
                .limit(200);
    }
}
