package io.millrace.engine.internal.plan;

import io.millrace.engine.Step;
import io.millrace.vm.Program;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * All that the layers decide for a connection, but for its operands. Connections of equal shape share one {@link Plan}. An
 * evaluation fills in a shape and reuses it; a plan keeps a copy, which never changes.
 */
public final class Shape {
    public static final int MAX_STEPS = 32;

    /** The step of programs that a layer gives without one. */
    public static final Step BARE = Step.of(Program.EMPTY, Program.EMPTY);

    // Flags.
    public static final int STRICT_TCP = 1;

    /** A filter is on the way, which no packet may evade by a source route or an overlap. */
    public static final int FILTERED = 1 << 1;

    /** Requests leave from another address than their sender's. */
    public static final int TRANSLATES_SOURCE = 1 << 2;

    /** A layer read an outer group, which keys leave out, so a request with new outer headers is evaluated too. */
    public static final int READS_OUTER_HEADERS = 1 << 3;

    public static final int REWRITES_SOURCE = 1 << 4;
    public static final int REWRITES_DESTINATION = 1 << 5;

    /** The packets are a mirror's copies, which nobody sent, and so nobody is told about. */
    public static final int MIRRORED = 1 << 6;

    /** Each connection depends on keys of its own, which every packet must check. */
    public static final int HAS_DEPENDENCIES = 1 << 7;

    /** Replies may take another path, so one party's segments open and close a TCP connection. */
    public static final int ONE_WAY = 1 << 8;

    /** Requests come to a NAT mapping of the port's, whichever port owns its address. */
    public static final int FOLLOWS_MAPPING = 1 << 12;

    private static final int MAX_REVISIONS = 4;

    private static final Generation NO_GENERATION = new Generation();

    /** The port whose layers were asked first. */
    public int port;

    public int ingress;
    public int egress;
    public Generation generation = NO_GENERATION;
    public Generation peerGeneration = NO_GENERATION;

    /** Retired when a port joins the network, which may take these connections' packets. */
    public Generation networkGeneration = NO_GENERATION;

    /** The generation of each {@link Generations} that the layers depend on. */
    final Generation[] revisions;

    private int revisionCount;

    public int flags;

    /** The bits of {@code Keys.unkeyed} that the layers read. */
    public long guard;

    /** A bit for each step that puts requests into a tunnel. */
    public int wraps;

    /** A bit for each step that takes requests out of one. */
    public int unwraps;

    public int size;
    final Step[] steps;

    /** Each step's program for requests, and then for replies. */
    final Program[] programs;

    public Shape() {
        this(MAX_STEPS, MAX_REVISIONS);
    }

    private Shape(int capacity, int revisionCapacity) {
        revisions = new Generation[revisionCapacity];
        steps = new Step[capacity];
        programs = new Program[2 * capacity];
    }

    public void begin(int ingressPort) {
        ingress = egress = ingressPort;
        size = flags = wraps = unwraps = revisionCount = 0;
        guard = 0;
    }

    public boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Only while it has fewer than {@link #MAX_STEPS}. */
    @SuppressWarnings("ReferenceEquality")
    public void add(Step step, Program request, Program reply) {
        // Mostly they are the last evaluation's, and a skipped store spares the collector's write barrier.
        if (steps[size] != step || programs[2 * size] != request || programs[2 * size + 1] != reply) {
            steps[size] = step;
            programs[2 * size] = request;
            programs[2 * size + 1] = reply;
        }
        size++;
    }

    /** False if it has too many already. */
    public boolean dependOn(Generation revision) {
        for (int i = 0; i < revisionCount; i++) {
            if (revisions[i] == revision) {
                return true;
            }
        }
        if (revisionCount == revisions.length) {
            return false;
        }
        revisions[revisionCount++] = revision;
        return true;
    }

    Shape copy() {
        Shape copy = new Shape(size, revisionCount);
        System.arraycopy(revisions, 0, copy.revisions, 0, revisionCount);
        copy.revisionCount = revisionCount;
        System.arraycopy(steps, 0, copy.steps, 0, size);
        System.arraycopy(programs, 0, copy.programs, 0, 2 * size);
        copy.size = size;
        copy.port = port;
        copy.ingress = ingress;
        copy.egress = egress;
        copy.generation = generation;
        copy.peerGeneration = peerGeneration;
        copy.networkGeneration = networkGeneration;
        copy.flags = flags;
        copy.guard = guard;
        copy.wraps = wraps;
        copy.unwraps = unwraps;
        return copy;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Shape that
                && generation == that.generation
                && peerGeneration == that.peerGeneration
                && networkGeneration == that.networkGeneration
                && (ingress ^ that.ingress | egress ^ that.egress | flags ^ that.flags) == 0
                && (guard ^ that.guard | wraps ^ that.wraps | unwraps ^ that.unwraps) == 0
                && Arrays.equals(revisions, 0, revisionCount, that.revisions, 0, that.revisionCount)
                && Arrays.equals(steps, 0, size, that.steps, 0, that.size)
                && Arrays.equals(programs, 0, 2 * size, that.programs, 0, 2 * size);
    }

    @Override
    public int hashCode() {
        int hash = ((generation.hashCode() * 31 + peerGeneration.hashCode()) * 31 + ingress) * 31 + egress;
        for (int i = 0; i < revisionCount; i++) {
            hash = hash * 31 + revisions[i].hashCode();
        }
        for (int i = 0; i < size; i++) {
            hash = (hash + steps[i].hashCode()) * 0x9e3779b9 + programs[2 * i].hashCode();
            hash = (hash ^ hash >>> 15) * 0x85ebca6b + programs[2 * i + 1].hashCode();
        }
        return hash;
    }
}
