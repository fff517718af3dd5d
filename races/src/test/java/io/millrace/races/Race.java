package io.millrace.races;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Runs a scenario many times, with its threads taking turns in a different order each time.
 *
 * <p>First each thread is suspended at each of its steps, and the others must finish meanwhile. Then come random orders
 * with several suspensions: {@code -Draces.orders} of them, from {@code -Draces.seed}. Every run also fails if it uses
 * freed memory or leaves any unfreed. Steps are sequentially consistent here; weaker orders are jcstress's job.
 */
final class Race {
    private static final int RANDOM_ORDERS = Integer.getInteger("races.orders", 200);
    private static final long SEED = Long.getLong("races.seed", 1);
    private static final int MAX_SUSPENSIONS = 5;
    private static final int MAX_WAITS = 8;

    private record Turn(int thread, int steps) {}

    private final List<Turn> turns;
    private final List<Supplier<String>> story = new ArrayList<>();
    private List<Runner> runners = List.of();
    private boolean suspended;

    private Race(List<Turn> turns) {
        this.turns = turns;
    }

    /** The scenario sets up, calls {@link #run} once, checks the outcome and closes what it made. */
    static void explore(Consumer<Race> scenario) {
        int threads = play(scenario, List.of()).runners.size();
        int[] lengths = new int[threads];
        for (int thread = 0; thread < threads; thread++) {
            lengths[thread] = suspendAtEachStep(scenario, thread);
            assertThat(lengths[thread]).as("steps of thread %d", thread).isPositive();
        }
        var random = new SplittableRandom(SEED);
        for (int order = 0; order < RANDOM_ORDERS; order++) {
            play(scenario, randomTurns(random, lengths));
        }
    }

    static Runnable patient(Runner.Patient work) {
        return work;
    }

    void run(Runnable... threads) {
        runners = Stream.of(threads).map(Runner::new).toList();
        int last = threads.length - 1;
        for (Turn turn : turns) {
            last = turn.thread();
            give(last, turn.steps());
        }
        for (int round = 0; !runners.stream().allMatch(runner -> runner.done); round++) {
            assertThat(round).as("rounds in which threads wait for each other").isLessThan(MAX_WAITS);
            for (int i = 1; i <= threads.length; i++) {
                finish((last + i) % threads.length);
            }
        }
    }

    /** Returns how many steps it has, when it runs first. */
    private static int suspendAtEachStep(Consumer<Race> scenario, int thread) {
        int steps = 0;
        while (play(scenario, List.of(new Turn(thread, steps))).suspended) {
            steps++;
        }
        return steps;
    }

    /** Short turns are likelier than long ones, since an operation's first steps decide which table it works in. */
    private static List<Turn> randomTurns(SplittableRandom random, int[] lengths) {
        List<Turn> turns = new ArrayList<>();
        int thread = random.nextInt(lengths.length);
        for (int left = random.nextInt(2, MAX_SUSPENSIONS + 1); left > 0; left--) {
            turns.add(new Turn(thread, random.nextInt(1 + (2 * lengths[thread] >> random.nextInt(4)))));
            thread = (thread + random.nextInt(1, lengths.length)) % lengths.length;
        }
        return turns;
    }

    private static Race play(Consumer<Race> scenario, List<Turn> turns) {
        var race = new Race(turns);
        try {
            scenario.accept(race);
            assertThat(Hooks.BLOCKS.unfreed()).as("blocks never freed").isZero();
            return race;
        } catch (RuntimeException | AssertionError e) {
            List<String> story = race.story.stream().map(Supplier::get).toList();
            throw new AssertionError(e.getMessage() + "\nafter\n  " + String.join("\n  ", story), e);
        } finally {
            Hooks.BLOCKS.clear();
        }
    }

    private void finish(int thread) {
        Runner runner = runners.get(thread);
        give(thread, Runner.ALL_STEPS);
        assertThat(runner.done || runner.waiting)
                .as("thread %d ends without the others' help", thread)
                .isTrue();
    }

    private void give(int thread, int steps) {
        Runner runner = runners.get(thread);
        if (runner.done) {
            return;
        }
        try {
            runner.take(steps);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        suspended |= !runner.done && !runner.waiting;
        Throwable place = runner.done ? null : runner.place;
        int taken = runner.steps;
        story.add(() -> "thread %d ran to %s"
                .formatted(thread, place == null ? "its end" : "step " + taken + ", " + Runner.describe(place)));
    }
}
