package io.millrace.fuzz.campaign;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Shrinkable;
import net.jqwik.api.ShrinkingDistance;

/**
 * The draws of one try, and the simpler ones to try in their place. Every edit lowers the number of steps, or of draws, or
 * their sum, so shrinking ends. It goes on from the edit that last worked, since starting over is quadratic.
 */
final class Tape implements Shrinkable<Dice> {
    private static final Comparator<Edit> ORDER = Comparator.comparing(Edit::kind)
            .thenComparingInt(Edit::step)
            .thenComparingInt(edit -> -edit.size)
            .thenComparingInt(Edit::at);

    private final Supplier<Dice> maker;
    private final Edit origin;
    private final List<Dice> made = new ArrayList<>();

    private enum Kind {
        DELETE_STEPS,
        ZERO_DRAWS,
        DELETE_DRAWS,
        /** By a half, an eighth or 1, for a size of 2, 1 or 0. */
        LOWER_DRAW
    }

    private record Edit(Kind kind, int step, int size, int at) {}

    Tape(long seed) {
        this(() -> new Dice(seed), new Edit(Kind.DELETE_STEPS, 0, Integer.MAX_VALUE, 0));
    }

    private Tape(Supplier<Dice> maker, Edit origin) {
        this.maker = maker;
        this.origin = origin;
    }

    @Override
    public Dice value() {
        made.add(maker.get());
        return made.get(made.size() - 1);
    }

    @Override
    public Stream<Shrinkable<Dice>> shrink() {
        // jqwik also makes values that it only prints.
        List<int[]> steps = made.stream()
                .map(Dice::steps)
                .max(Comparator.comparingLong(Tape::weight))
                .orElse(List.of());
        return Stream.concat(
                        edits(steps).dropWhile(edit -> ORDER.compare(edit, origin) < 0),
                        edits(steps).takeWhile(edit -> ORDER.compare(edit, origin) < 0))
                .<Shrinkable<Dice>>map(edit -> {
                    List<int[]> edited = apply(edit, steps);
                    return edited == null ? null : new Tape(() -> new Dice(edited), edit);
                })
                .filter(Objects::nonNull);
    }

    /** All are alike to jqwik, which then takes any candidate that still fails. */
    @Override
    public ShrinkingDistance distance() {
        return ShrinkingDistance.of(1);
    }

    private static long weight(List<int[]> steps) {
        return steps.stream().mapToLong(step -> 1 + step.length).sum();
    }

    private static Stream<Edit> edits(List<int[]> steps) {
        return Arrays.stream(Kind.values())
                .flatMap(kind -> kind == Kind.DELETE_STEPS
                        ? spans(kind, 0, steps.size())
                        : IntStream.range(0, steps.size()).boxed().flatMap(step -> edits(kind, step, steps.get(step))));
    }

    private static Stream<Edit> edits(Kind kind, int step, int[] draws) {
        return kind != Kind.LOWER_DRAW
                ? spans(kind, step, draws.length)
                : Stream.of(2, 1, 0)
                        .flatMap(size ->
                                IntStream.range(0, draws.length).mapToObj(at -> new Edit(kind, step, size, at)));
    }

    /** Halves, then quarters, and so on down to single ones. */
    private static Stream<Edit> spans(Kind kind, int step, int length) {
        return Stream.iterate(Integer.highestOneBit(length), size -> size > 0, size -> size / 2)
                .flatMap(size -> IntStream.iterate(0, at -> at < length, at -> at + size)
                        .mapToObj(at -> new Edit(kind, step, size, at)));
    }

    /** Null if the edit changes nothing. */
    private static List<int[]> apply(Edit edit, List<int[]> steps) {
        List<int[]> edited = new ArrayList<>(steps);
        if (edit.kind == Kind.DELETE_STEPS) {
            edited.subList(edit.at, Math.min(edit.at + edit.size, steps.size())).clear();
            return edited;
        }
        int[] draws = steps.get(edit.step).clone();
        int end = Math.min(edit.at + edit.size, draws.length);
        switch (edit.kind) {
            case ZERO_DRAWS -> Arrays.fill(draws, edit.at, end, 0);
            case DELETE_DRAWS -> {
                System.arraycopy(draws, end, draws, edit.at, draws.length - end);
                draws = Arrays.copyOf(draws, draws.length - (end - edit.at));
            }
            default -> draws[edit.at] = lowered(draws[edit.at], edit.size);
        }
        return Arrays.equals(edited.set(edit.step, draws), draws) ? null : edited;
    }

    /** A large draw is not counted down one by one. */
    private static int lowered(int draw, int boldness) {
        return switch (boldness) {
            case 2 -> draw >>> 1;
            case 1 -> draw - (draw >>> 3);
            default -> draw > 0 && draw < 256 ? draw - 1 : draw;
        };
    }
}
