package io.millrace.hash;

import static io.millrace.hash.Tuples.tuple;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import org.junit.jupiter.api.Test;

class RssTest {
    private final Rss rss = new Rss(4);

    @Test
    void bothDirectionsShareAWorkerAndWorkersShareTheLoad() {
        int[] flows = new int[4];
        for (int port = 1024; port < 2048; port++) {
            int worker = rss.workerOf(tuple("10.0.0.5", port, "198.51.100.7", 443), 0, 12);
            assertThat(rss.workerOf(tuple("198.51.100.7", 443, "10.0.0.5", port), 0, 12))
                    .isEqualTo(worker);
            flows[worker]++;
        }
        assertThat(flows).containsOnly(256);
    }

    @Test
    void assigningABucketMovesOnlyItsFlows() {
        rss.assign(5, 3);
        assertThat(rss.workerOf(0xffff_ff85)).isEqualTo(3);
        assertThat(rss.workerOf(9)).isEqualTo(1);
    }

    @Test
    void workersAndBucketsThatDoNotExistAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Rss(0));
        assertThatIllegalArgumentException().isThrownBy(() -> new Rss(Rss.BUCKETS + 1));
        assertThatIllegalArgumentException().isThrownBy(() -> rss.assign(0, 4));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> rss.assign(Rss.BUCKETS, 0));
    }
}
