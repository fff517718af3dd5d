package io.millrace.cli.live;

import io.millrace.cli.Main;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The command, as processes of its own on one host. They share a control directory, and nothing with any other lab. */
record Millrace(Lab lab, Namespace host) {
    static final List<String> FLAGS = Stream.concat(
                    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                            .filter(flag -> flag.startsWith("--add-")),
                    Stream.of("--enable-native-access=ALL-UNNAMED"))
            .toList();

    /** A namespace whose own stack stays silent, so that whatever crosses it has crossed Millrace. */
    static Namespace silenced(Namespace host) {
        return host.set("ipv6/conf/default/disable_ipv6", 1).set("ipv4/ip_forward", 0);
    }

    Path control() {
        return lab.path("control");
    }

    /** Starts {@code millrace run}, sized for a test and sparing the cores. It forwards once it says "ready". */
    Child run(String options, Object... more) {
        return start("run --idle sleep --max-connections 4096 " + options, more);
    }

    /** Starts {@code millrace LINE MORE...}. */
    Child start(String line, Object... more) {
        Object[] arguments = Stream.of(line.split(" "), more, new Object[] {"--control", control()})
                .flatMap(Stream::of)
                .toArray();
        return host.startJava(Main.class, FLAGS, arguments);
    }
}
