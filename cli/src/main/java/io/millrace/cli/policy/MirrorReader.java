package io.millrace.cli.policy;

import io.millrace.policy.Mirror;
import java.util.List;

final class MirrorReader {
    static final List<String> KEYS = List.of("match", "to");

    private MirrorReader() {}

    static Mirror read(Settings settings, Context context) {
        return Mirror.to(context.portName(settings.required("to"))).match(Matches.ofLayer(settings, context));
    }
}
