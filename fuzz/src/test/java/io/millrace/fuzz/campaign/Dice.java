package io.millrace.fuzz.campaign;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.agrona.collections.IntArrayList;

/**
 * The {@code Random} that a property is given. It records its draws, so that a failure shrinks by replaying fewer and
 * smaller ones (MacIver and Donaldson, ECOOP 2020). A generator should therefore make 0 its plainest choice.
 *
 * <p>A generator calls {@link #tell} after each turn of its main loop. Such a step's draws are replayed and deleted
 * together, and the story of those that are left is printed.
 */
@SuppressWarnings("serial")
public final class Dice extends Random {
    /** A generator that draws until it likes the result may never like a zero. */
    private static final int MAX_ZEROS = 1 << 20;

    private static Dice inUse;

    private final SplittableRandom source;
    private final List<int[]> script;
    private final List<Supplier<String>> story = new ArrayList<>();
    private final IntArrayList stepEnds = new IntArrayList();
    private int[] draws = new int[64];
    private int count;
    private int stepStart;
    private int zeros;

    Dice(long seed) {
        this(new SplittableRandom(seed), null);
    }

    /** Past the end of a step, or of the script, it draws zeros. */
    Dice(List<int[]> script) {
        this(null, script);
    }

    private Dice(SplittableRandom source, List<int[]> script) {
        super(0);
        this.source = source;
        this.script = script;
    }

    /** Adds a line to the story of the try that is running. The text is asked for only after a failure. */
    public static void note(Supplier<String> text) {
        if (inUse != null) {
            inUse.story.add(text);
        }
    }

    /** As {@link #note}, and ends a step. */
    public static void tell(Supplier<String> text) {
        note(text);
        if (inUse != null) {
            inUse.stepEnds.addInt(inUse.count);
            inUse.stepStart = inUse.count;
        }
    }

    static void use(Dice dice) {
        inUse = dice;
    }

    /** False once a shrunk try has no steps left. */
    public boolean hasSteps() {
        return script == null || stepEnds.size() < script.size();
    }

    public boolean oneIn(int times) {
        return nextInt(times) == times - 1;
    }

    @SafeVarargs
    public final <T> T pick(T... choices) {
        return choices[nextInt(choices.length)];
    }

    @Override
    public int nextInt(int bound) {
        if (bound <= 0) {
            throw new IllegalArgumentException("bound must be positive, not " + bound);
        }
        return record(source != null ? source.nextInt(bound) : (int) Math.min(scripted(), bound - 1));
    }

    @Override
    protected int next(int bits) {
        return record(source != null ? source.nextInt() >>> 32 - bits : (int) Math.min(scripted(), (1L << bits) - 1));
    }

    /** The draws so far by step, without the zeros that a replay would supply. */
    List<int[]> steps() {
        List<int[]> steps = new ArrayList<>();
        for (int step = 0, start = 0; step <= stepEnds.size(); step++) {
            int end = step < stepEnds.size() ? stepEnds.getInt(step) : count;
            int kept = end;
            while (kept > start && draws[kept - 1] == 0) {
                kept--;
            }
            steps.add(Arrays.copyOfRange(draws, start, kept));
            start = end;
        }
        return steps.subList(0, Math.min(steps.size(), script == null ? steps.size() : script.size()));
    }

    List<String> story() {
        return story.stream().map(Supplier::get).toList();
    }

    @Override
    public String toString() {
        long nonZero = Arrays.stream(draws, 0, count).filter(draw -> draw != 0).count();
        return "%,d steps and %,d draws other than 0".formatted(stepEnds.size(), nonZero);
    }

    private long scripted() {
        int step = stepEnds.size();
        if (step < script.size() && count - stepStart < script.get(step).length) {
            return Integer.toUnsignedLong(script.get(step)[count - stepStart]);
        }
        if (++zeros > MAX_ZEROS) {
            throw new IllegalStateException("a generator does not end on zeros");
        }
        return 0;
    }

    private int record(int draw) {
        if (count == draws.length) {
            draws = Arrays.copyOf(draws, 2 * count);
        }
        draws[count++] = draw;
        return draw;
    }
}
