package io.millrace.cli.replay;

import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.ports.CaptureException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over several captures at once: always the earliest of their next frames, and of equals the one named first.
 * A capture that turns out to be cut just ends there, and its failure is kept for later.
 */
public final class Inputs implements AutoCloseable {
    public record Source(String port, FileName file) {}

    private final List<Input> all = new ArrayList<>();
    private final PriorityQueue<Input> waiting =
            new PriorityQueue<>(Comparator.comparingLong(Input::timeNanos).thenComparingInt(input -> input.order));
    private final List<CaptureException> failures = new ArrayList<>();
    private @Nullable Input current;
    private boolean started;

    private Inputs() {}

    public static Inputs open(List<Source> sources, Console console) throws CaptureException {
        Inputs inputs = new Inputs();
        try {
            for (Source source : sources) {
                inputs.all.add(new Input(inputs.all.size(), source.port, source.file.openCapture(console)));
            }
        } catch (CaptureException e) {
            inputs.close();
            throw e;
        }
        return inputs;
    }

    public List<CaptureException> failures() {
        return failures;
    }

    /** The time of the first frame, if there is one. Call it before the replay. */
    public Optional<Long> firstTime() {
        start();
        return Optional.ofNullable(waiting.peek()).map(Input::timeNanos);
    }

    boolean next() {
        start();
        if (current != null && advance(current)) {
            if (waiting.isEmpty()) {
                return true;
            }
            waiting.add(current);
        }
        current = waiting.poll();
        return current != null;
    }

    /** The input that holds the current frame. */
    Input current() {
        return Objects.requireNonNull(current);
    }

    /** The fraction of the input bytes that has been read, from 0 to 1, or NaN if an input is a stream. */
    double shareRead() {
        double read = 0;
        double total = 0;
        for (Input input : all) {
            read += (double) input.capture.bytesRead();
            total += input.capture.totalBytes() < 0 ? Double.NaN : (double) input.capture.totalBytes();
        }
        return Math.min(1, read / total);
    }

    @Override
    public void close() {
        all.forEach(input -> input.capture.close());
    }

    private void start() {
        if (!started) {
            started = true;
            all.stream().filter(this::advance).forEach(waiting::add);
        }
    }

    private boolean advance(Input input) {
        try {
            return input.next();
        } catch (CaptureException e) {
            failures.add(e);
            return false;
        }
    }
}
