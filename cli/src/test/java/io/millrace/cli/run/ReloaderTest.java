package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Metric;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReloaderTest {
    private static final String TIME = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z";
    private static final Reloader.Action BAD_POLICY = () -> {
        throw new CommandException("p.yaml:3: no");
    };

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final Reporter reporter = new Reporter(new Console(InputStream.nullInputStream(), out, err, false));
    private final Reloader reloader = new Reloader("p.yaml", reporter, new ServiceManager(null, reporter::warning));

    private record Answer(OutputStream out, List<String> notes) implements Reply {
        @Override
        public void note(String line) {
            notes.add(line);
        }
    }

    @Test
    void theAskerGetsItsOwnReloadsWarningsAndOnlyTheLogHasTimes() throws IOException {
        reloader.warn("at the start");
        reloader.open(() -> reloader.warn("odd"));

        Answer answer = ask();

        assertThat(answer.notes).containsExactly("odd");
        assertThat(answer.out).hasToString("reloaded p.yaml\n");
        assertThat(out).hasToString("reloaded p.yaml\n");
        assertThat(err.toString(UTF_8).replaceAll("(?m)^" + TIME, "T"))
                .isEqualTo("T millrace: at the start\nT millrace: odd\nT millrace: reloaded p.yaml\n");
    }

    @Test
    void aRefusalShowsInTheMetricsUntilAPolicyIsTakenWhoeverAsked() {
        assertThat(metrics()).containsEntry("policy_last_reload_successful{}", 1L);

        reloader.open(BAD_POLICY);
        assertThatThrownBy(this::ask).hasMessage("p.yaml:3: no (not reloaded: the running policy stays)");
        reloader.onSignal();

        assertThat(out.size()).isZero();
        assertThat(err.toString(UTF_8)).hasLineCount(2).contains("p.yaml:3: no (not reloaded");
        assertThat(metrics())
                .containsEntry("policy_last_reload_successful{}", 0L)
                .containsEntry("policy_reloads{outcome=refused}", 2L)
                .containsEntry("policy_reloads{outcome=taken}", 0L);

        reloader.open(() -> {});
        reloader.onSignal();

        assertThat(metrics())
                .containsEntry("policy_last_reload_successful{}", 1L)
                .containsEntry("policy_reloads{outcome=taken}", 1L);
    }

    @Test
    void anInternalErrorIsNoSuccess() {
        reloader.open(() -> {
            throw new IllegalStateException("bug");
        });

        assertThatThrownBy(this::ask).hasMessage("bug");

        assertThat(metrics()).containsEntry("policy_last_reload_successful{}", 0L);
    }

    @Test
    void aProcessThatIsStartingOrStoppingRefusesWithoutReading() {
        assertThatThrownBy(this::ask).hasMessageContaining("still starting");
        reloader.open(BAD_POLICY);
        reloader.close();

        assertThatThrownBy(this::ask).hasMessageContaining("is stopping");
        assertThat(metrics()).containsEntry("policy_reloads{outcome=refused}", 0L);
    }

    private Answer ask() throws IOException {
        var answer = new Answer(new ByteArrayOutputStream(), new ArrayList<>());
        reloader.handle(new Request("reload"), answer);
        return answer;
    }

    private Map<String, Long> metrics() {
        return reloader.metrics().stream().collect(toMap(metric -> metric.name() + metric.labels(), Metric::value));
    }
}
