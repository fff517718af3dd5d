package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.policy.Dnat;
import java.util.List;

final class DnatReader {
    static final List<String> KEYS = List.of("match", "to");

    private DnatReader() {}

    static Dnat read(Settings settings, Context context) {
        settings.required("match"); // or a forgotten line would expose a host whole
        Match match = Matches.ofLayer(settings, context);
        return settings.required("to").as(to -> Dnat.of(match, to));
    }
}
