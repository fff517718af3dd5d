package io.millrace.fuzz.jazzer;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What Jazzer calls, when fuzz/jazzer starts it. */
public final class Campaign {
    private static Target target;

    private Campaign() {}

    /** Takes the target's name. Jazzer reads the corpus after this, so the seeds can be put there. */
    public static void fuzzerInitialize(String[] arguments) throws IOException {
        target = Target.named(arguments[0], Files.createDirectories(Path.of("scratch")));
        List<byte[]> seeds = target.seeds();
        for (int index = 0; index < seeds.size(); index++) {
            Files.write(Path.of("corpus", "seed-" + index), seeds.get(index));
        }
    }

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        target.check(input);
    }
}
