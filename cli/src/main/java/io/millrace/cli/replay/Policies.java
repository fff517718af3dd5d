package io.millrace.cli.replay;

import io.millrace.cli.FileName;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyException;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Link;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A replay's first policy and its reloads, all read beforehand. A reload that is refused is left out. */
public final class Policies {
    public record Request(long timeNanos, FileName file) {}

    record Reload(long timeNanos, Policy policy) {}

    private Policy first;
    private final List<Reload> reloads = new ArrayList<>();
    private final List<String> refusals = new ArrayList<>();
    private final Map<String, Link> links = new LinkedHashMap<>();

    private Policies(Policy first) {
        this.first = first;
        links.put(first.uplink(), first.uplinkLink());
        noteLinks(first);
    }

    public static Policies read(FileName file, List<Request> requests) throws PolicyException {
        Policies policies = new Policies(read(file));
        requests.stream().sorted(Comparator.comparingLong(Request::timeNanos)).forEach(policies::schedule);
        return policies;
    }

    public String uplink() {
        return first.uplink();
    }

    /** The names of the first policy's ports. */
    public List<String> firstPorts() {
        return first.ports().stream().map(PortPolicy::name).toList();
    }

    /** The uplink and every port that there will be, by name. */
    public Map<String, Link> links() {
        return links;
    }

    /** A line for each reload that was left out. */
    public List<String> refusals() {
        return refusals;
    }

    /**
     * Makes the policy that is in force at this time the first, so that the restored connections are revalidated
     * against it.
     */
    public void startAt(long timeNanos) {
        while (!reloads.isEmpty() && reloads.get(0).timeNanos <= timeNanos) {
            first = reloads.remove(0).policy;
        }
    }

    /** Gives an engine the first policy. */
    public Engine.Builder applyTo(Engine.Builder engine) {
        return first.applyTo(engine);
    }

    public Policy first() {
        return first;
    }

    /** By time, and then in the order of the flags. */
    List<Reload> reloads() {
        return reloads;
    }

    private static Policy read(FileName file) throws PolicyException {
        return PolicyFile.read(file.path(), file.text());
    }

    private void schedule(Request request) {
        try {
            Policy next = read(request.file);
            requireSameWiring(next);
            noteLinks(next);
            Policy running = reloads.isEmpty() ? first : reloads.get(reloads.size() - 1).policy;
            reloads.add(new Reload(request.timeNanos, next.reusingPortsOf(running)));
        } catch (PolicyException e) {
            refuse(String.valueOf(e.getMessage()));
        } catch (IllegalArgumentException e) {
            refuse(request.file.text() + ": " + e.getMessage());
        }
    }

    private void refuse(String cause) {
        refusals.add(cause + " (not reloaded: the running policy stays)");
    }

    private void requireSameWiring(Policy next) {
        next.requireUplinkOf(first);
        requireSameLink(next.uplink(), next.uplinkLink());
        next.ports().forEach(port -> requireSameLink(port.name(), port.link()));
    }

    private void requireSameLink(String port, Link link) {
        if (links.getOrDefault(port, link) != link) {
            throw new IllegalArgumentException("a reload cannot change the link of \"" + port + "\"");
        }
    }

    private void noteLinks(Policy policy) {
        policy.ports().forEach(port -> links.put(port.name(), port.link()));
    }
}
