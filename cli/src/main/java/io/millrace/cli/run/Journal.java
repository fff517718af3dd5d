package io.millrace.cli.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** systemd's journal, which puts its own time on each line. */
final class Journal {
    static final int STANDARD_OUTPUT = 1;
    static final int STANDARD_ERROR = 2;

    private Journal() {}

    /**
     * Whether a descriptor leads to the journal. The variable alone does not say so, because a process whose output is
     * redirected inherits it too. So systemd.exec(5) has it compared with the descriptor's device and inode.
     */
    static boolean reads(int descriptor) {
        String stream = System.getenv("JOURNAL_STREAM");
        if (stream == null) {
            return false;
        }
        try {
            Map<String, Object> file = Files.readAttributes(Path.of("/proc/self/fd/" + descriptor), "unix:dev,ino");
            return stream.equals(file.get("dev") + ":" + file.get("ino"));
        } catch (IOException closedOrHidden) {
            return false;
        }
    }
}
