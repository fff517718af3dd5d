package io.millrace.ports.internal.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.ports.internal.Messages;
import io.millrace.ports.internal.live.vhost.Device;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One kind of port on one interface or socket, as in {@code xdp:eth0}.
 *
 * @param name an interface's name, or a socket's absolute path
 * @param group the group that may connect to a socket that we listen on
 * @param mtu a socket's MTU, unless the front end sets one
 */
record Spec(Kind kind, String name, @Nullable String group, int mtu) {
    private static final String FAIL_SAFE = "failsafe:";
    private static final int MAX_NAME_BYTES = 15;
    private static final int MAX_PATH_BYTES = 107;
    private static final int DEFAULT_MTU = 1500;
    private static final int MAX_QUOTED_CHARS = 80;

    enum Kind {
        PACKET,
        XDP,
        TAP,
        TUN,
        VHOST_USER,
        VHOST_USER_CLIENT;

        String prefix() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-') + ":";
        }
    }

    Spec(Kind kind, String name) {
        this(kind, name, null, DEFAULT_MTU);
    }

    boolean isSocket() {
        return kind == Kind.VHOST_USER || kind == Kind.VHOST_USER_CLIENT;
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
                .orElseThrow(() -> bad(
                        text,
                        "write packet:NAME, xdp:NAME, tap:NAME, tun:NAME, vhost-user:PATH or failsafe:FAST,PLAIN"));
        String name = part.substring(kind.prefix().length());
        if (kind == Kind.VHOST_USER || kind == Kind.VHOST_USER_CLIENT) {
            return parseSocket(kind, List.of(name.split(":", -1)), text);
        }
        // The kernel would put a number in place of "%d", and so open an interface that was not named.
        if (!name.matches("(?!\\.\\.?$)[^/:%,\\s\\p{C}]+") || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw bad(text, "an interface's name has 1 to 15 bytes, without spaces or any of / : % ,");
        }
        return new Spec(kind, name);
    }

    private static Spec parseSocket(Kind kind, List<String> words, String text) {
        if (!words.get(0).matches("[^,\\p{C}]*[^,/\\p{C}]")) {
            throw bad(text, "a socket's path names a file, without : or ,");
        }
        String path = Path.of(words.get(0)).toAbsolutePath().toString();
        if (path.getBytes(UTF_8).length > MAX_PATH_BYTES) {
            throw bad(text, "a socket's absolute path has at most " + MAX_PATH_BYTES + " bytes");
        }
        String group = null;
        int mtu = DEFAULT_MTU;
        for (String option : words.subList(1, words.size())) {
            String value = option.substring(option.indexOf('=') + 1);
            if (option.matches("group=[\\w.-]+") && kind == Kind.VHOST_USER) {
                group = value;
            } else if (option.matches("mtu=\\d{1,5}") && Device.isMtu(Integer.parseInt(value))) {
                mtu = Integer.parseInt(value);
            } else {
                throw bad(text, "after a path may come :mtu=BYTES, from 68 to 65535, and if it listens :group=NAME");
            }
        }
        return new Spec(kind, path, group, mtu);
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
