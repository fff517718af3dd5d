package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads a port's spec without opening anything. A bad spec causes {@link IllegalArgumentException}. */
public final class Specs {
    private Specs() {}

    public static Link linkOf(String text) {
        return Spec.parse(text).get(0).kind() == Spec.Kind.TUN ? Link.IP : Link.ETHERNET;
    }

    /** The names of its interfaces, and the absolute paths of its sockets. */
    public static Set<String> interfacesOf(String text) {
        return Spec.parse(text).stream().map(Spec::name).collect(Collectors.toUnmodifiableSet());
    }
}
