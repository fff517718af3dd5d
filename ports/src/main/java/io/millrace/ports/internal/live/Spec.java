package io.millrace.ports.internal.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.ports.internal.Messages;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** One kind of port on one interface, as in {@code xdp:eth0}. */
record Spec(Kind kind, String name) {
    private static final String FAIL_SAFE = "failsafe:";
    private static final int MAX_NAME_BYTES = 15;
    private static final int MAX_QUOTED_CHARS = 80;

    enum Kind {
        PACKET,
        XDP,
        TAP,
        TUN;

        String prefix() {
            return name().toLowerCase(Locale.ROOT) + ":";
        }
    }

    /** Returns one spec, or for a fail-safe port two, with the fast half first. */
    static List<Spec> parse(String text) {
        if (!text.startsWith(FAIL_SAFE)) {
            return List.of(parseOne(text, text));
        }
        String[] halves = text.substring(FAIL_SAFE.length()).split(",", 3);
        if (halves.length != 2) {
            throw bad(text, "a fail-safe port has two halves, as in failsafe:xdp:eth0,packet:eth1");
        }
        Spec fast = parseOne(halves[0], text);
        Spec plain = parseOne(halves[1], text);
        if ((fast.kind == Kind.TUN) != (plain.kind == Kind.TUN)) {
            throw bad(text, "tun carries bare IP, so it pairs only with tun");
        }
        if (fast.name.equals(plain.name) && (fast.kind != Kind.XDP || plain.kind != Kind.PACKET)) {
            throw bad(text, "only xdp and then packet can share an interface");
        }
        return List.of(fast, plain);
    }

    private static Spec parseOne(String part, String text) {
        Kind kind = Arrays.stream(Kind.values())
                .filter(each -> part.startsWith(each.prefix()))
                .findFirst()
                .orElseThrow(() -> bad(text, "write packet:NAME, xdp:NAME, tap:NAME, tun:NAME or failsafe:FAST,PLAIN"));
        String name = part.substring(kind.prefix().length());
        // The kernel would put a number in place of "%d", and so open an interface that was not named.
        if (!name.matches("(?!\\.\\.?$)[^/:%,\\s\\p{C}]+") || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw bad(text, "an interface's name has 1 to 15 bytes, without spaces or any of / : % ,");
        }
        return new Spec(kind, name);
    }

    private static IllegalArgumentException bad(String text, String remedy) {
        String quoted = text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text;
        return new IllegalArgumentException("\"%s\" is not a port; %s".formatted(Messages.printable(quoted), remedy));
    }

    @Override
    public String toString() {
        return kind.prefix() + name;
    }
}
