package io.millrace.races;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** One thread of a {@link Race}. It runs only for the steps that it is given, while its giver waits. */
final class Runner extends Thread {
    /** A thread that takes this many in one turn is spinning on a suspended one. */
    static final int ALL_STEPS = 200_000;

    private static final int STUCK_SECONDS = 60;

    /** Work that may take a lock, or wait for another thread. Any other fails if it does. */
    interface Patient extends Runnable {}

    private final Runnable work;
    private final Semaphore turn = new Semaphore(0);
    private final Semaphore turnOver = new Semaphore(0);
    private final List<Object> monitors = new ArrayList<>();
    private int allowed;
    private int waits;
    private boolean unbroken;
    private Throwable failure;
    int steps;
    boolean done;
    /** Whether its last turn ended because it waits for another thread. */
    boolean waiting;
    /** Where its last turn ended. */
    Throwable place;

    Runner(Runnable work) {
        this.work = work;
        setDaemon(true);
    }

    /** From the giver's thread. */
    void take(int stepCount) throws InterruptedException {
        allowed = stepCount;
        waits = 0;
        waiting = false;
        if (getState() == State.NEW) {
            start();
        } else {
            turn.release();
        }
        if (!turnOver.tryAcquire(STUCK_SECONDS, TimeUnit.SECONDS)) {
            throw new AssertionError("a thread is stuck at " + List.of(getStackTrace()));
        }
        if (failure != null) {
            throw new AssertionError(failure.toString(), failure);
        }
    }

    @Override
    public void run() {
        try {
            work.run();
        } catch (RuntimeException | Error e) {
            failure = e;
        }
        done = true;
        turnOver.release();
    }

    /** Does work as part of one step, where it has too many of its own to be suspended at each. */
    static void atOnce(Runnable work) {
        Runner runner = (Runner) currentThread();
        runner.unbroken = true;
        work.run();
        runner.unbroken = false;
    }

    void step() {
        if (unbroken) {
            return;
        }
        monitors.removeIf(monitor -> !holdsLock(monitor));
        if (allowed <= 0 && monitors.isEmpty()) { // a rival for the lock would block where no turn can end
            endTurn();
        }
        allowed--;
        steps++;
    }

    void lock(Object monitor) {
        requirePatience("takes a lock");
        if (monitor.getClass() != Object.class) { // a bare one is held for a whole growth, which has no rival here
            monitors.add(monitor);
        }
    }

    void await() {
        requirePatience("waits");
        if (++waits > 1) { // a turn's first may be for nobody
            waiting = true;
            endTurn();
        }
    }

    static String describe(Throwable place) {
        return List.of(place.getStackTrace()).stream()
                .filter(frame -> !frame.getClassName().matches(".*\\.(races\\..*|Memory)"))
                .limit(4)
                .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                .collect(Collectors.joining(" < "));
    }

    private void requirePatience(String deed) {
        if (!(work instanceof Patient)) {
            failure = new AssertionError("a thread that must not, " + deed); // not thrown, since the engine catches
        }
    }

    private void endTurn() {
        place = new Throwable();
        turnOver.release();
        turn.acquireUninterruptibly();
    }
}
