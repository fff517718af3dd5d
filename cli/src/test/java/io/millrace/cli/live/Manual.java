package io.millrace.cli.live;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Reads policies from the manual, so that what it shows is what is tested. */
final class Manual {
    private static final Pattern WHOLE_POLICY = Pattern.compile("```yaml\\R(uplink:.*?)```", Pattern.DOTALL);

    private Manual() {}

    /** A page's whole policies count from 0. */
    static String policy(String page, int index) {
        try {
            return WHOLE_POLICY
                    .matcher(Files.readString(Path.of("..", "docs", page)))
                    .results()
                    .toList()
                    .get(index)
                    .group(1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
