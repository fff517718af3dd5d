package io.millrace.testkit.live;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * One host of a {@link Lab}. A command is a line that is split at spaces and sees no shell, and then further arguments
 * that are taken whole.
 */
public final class Namespace {
    private final Lab lab;
    private final String name;

    Namespace(Lab lab, String name) {
        this.lab = lab;
        this.name = name;
    }

    public String name() {
        return name;
    }

    /** Runs {@code ip} commands, one a line. */
    public Namespace ip(String lines) {
        run("ip -batch", lab.write(name + ".ip", lines + "\n"));
        return this;
    }

    /** Sets one of this namespace's values under {@code /proc/sys/net}. */
    public Namespace set(String setting, int value) {
        run("sh -c", "echo " + value + " >/proc/sys/net/" + setting);
        return this;
    }

    /** Joins a new interface here to a new one on {@code peer} with a veth pair, and brings both up. */
    public Namespace cable(String here, Namespace peer, String there) {
        ip("link add %s type veth peer name %s netns %s\nlink set %1$s up".formatted(here, there, peer.name));
        peer.ip("link set " + there + " up");
        return this;
    }

    /** Runs a command, which must succeed, and returns its standard output. */
    public String run(String line, Object... more) {
        return start(line, more).succeed();
    }

    public Child start(String line, Object... more) {
        return start(List.of(line.split(" ")), more);
    }

    /** Starts {@code main} in a JVM like this one, on the same class path. */
    public Child startJava(Class<?> main, List<String> flags, Object... arguments) {
        var command = new ArrayList<String>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // Short runs on a busy machine: start quickly, and leave the cores to the traffic.
        command.addAll(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        command.addAll(flags);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        return start(command, arguments);
    }

    private Child start(List<String> words, Object... more) {
        var command = new ArrayList<>(List.of("ip", "netns", "exec", name));
        command.addAll(words);
        Stream.of(more).map(String::valueOf).forEach(command::add);
        return lab.start(command);
    }

    @Override
    public String toString() {
        return name;
    }
}
