package io.millrace.cli.run;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.Specs;
import java.util.Set;

/** One {@code --port}, and what its text says before anything is opened. */
record PortFlag(String name, String spec, Link link, Set<String> interfaces) {
    /** Throws {@link IllegalArgumentException} for a bad {@code spec}. */
    static PortFlag of(String name, String spec) {
        return new PortFlag(name, spec, Specs.linkOf(spec), Specs.interfacesOf(spec));
    }

    @Override
    public String toString() {
        return name + "=" + spec;
    }
}
