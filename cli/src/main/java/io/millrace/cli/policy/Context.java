package io.millrace.cli.policy;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What a layer's reader may need of the whole file: the ports' names, the sets, and somewhere to put warnings. */
final class Context {
    record Warning(int line, String cause) {}

    final Sets sets = new Sets();

    private final Set<String> portNames = new LinkedHashSet<>();
    private final List<Supplier<Stream<Warning>>> checks = new ArrayList<>();

    /** Every name is declared before any layer is read. */
    void declarePort(String name) {
        portNames.add(name);
    }

    /** The name of a port of this file, earlier or later, or of its uplink. */
    String portName(Value reference) {
        String name = reference.text();
        if (!portNames.contains(name)) {
            throw reference.error("no port is named " + MessageText.quote(name) + MessageText.advice(name, portNames));
        }
        return name;
    }

    /** Keeps a search for warnings, which runs only if someone asks for them. */
    void check(Supplier<Stream<Warning>> search) {
        checks.add(search);
    }

    List<Warning> warnings() {
        return checks.stream()
                .flatMap(Supplier::get)
                .distinct()
                .sorted(Comparator.comparingInt(Warning::line))
                .toList();
    }
}
