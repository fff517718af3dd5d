package io.millrace.fuzz.campaign;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.AroundTryHook;
import net.jqwik.api.lifecycle.FalsifiedSample;
import net.jqwik.api.lifecycle.PropagationMode;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;
import net.jqwik.api.lifecycle.TryExecutionResult;
import net.jqwik.api.lifecycle.TryExecutor;
import net.jqwik.api.lifecycle.TryLifecycleContext;

/** A round runs every property once, for its stated tries. One seed decides it all, and the build's is 1. */
public final class Round implements AroundPropertyHook, AroundTryHook {
    private static final int MAX_STEPS_SHOWN = 40;

    static long seed = 1;

    static String nameOf(Method property) {
        return property.getDeclaringClass().getSimpleName().replace("PropertiesTest", "") + "." + property.getName();
    }

    static String replayCommand(Method property) {
        return "fuzz/run --seed " + seed + " --only " + nameOf(property);
    }

    @Override
    public PropagationMode propagateTo() {
        return PropagationMode.ALL_DESCENDANTS;
    }

    @Override
    public PropertyExecutionResult aroundProperty(PropertyLifecycleContext context, PropertyExecutor property) {
        String name = nameOf(context.targetMethod());
        long ownSeed = new SplittableRandom(seed).nextLong() ^ name.hashCode();
        context.attributes().setSeed(Long.toString(ownSeed));
        long packets = Totals.packets();
        long start = System.nanoTime();
        PropertyExecutionResult result = property.execute();
        Totals.add(name, result.countTries(), Totals.packets() - packets, System.nanoTime() - start);
        return result.status() == PropertyExecutionResult.Status.FAILED
                ? result.mapToFailed(new AssertionError(
                        report(context.targetMethod(), result),
                        result.throwable().orElse(null)))
                : result;
    }

    @Override
    public TryExecutionResult aroundTry(TryLifecycleContext context, TryExecutor aTry, List<Object> parameters) {
        Dice.use(diceAmong(parameters).orElse(null));
        try {
            return aTry.execute(parameters);
        } finally {
            Dice.use(null);
        }
    }

    private static String report(Method property, PropertyExecutionResult result) {
        var text = new StringBuilder(nameOf(property) + " failed at try " + result.countTries() + "\n");
        text.append("  replay:    ").append(replayCommand(property)).append('\n');
        result.originalSample().ifPresent(found -> {
            FalsifiedSample least =
                    result.shrunkSample().map(FalsifiedSample.class::cast).orElse(found);
            text.append("  found:     ").append(found.parameters()).append('\n');
            text.append("  shrunk to: ").append(least.parameters()).append('\n');
            List<String> story = diceAmong(least.parameters()).map(Dice::story).orElse(List.of());
            for (int step = Math.max(0, story.size() - MAX_STEPS_SHOWN); step < story.size(); step++) {
                text.append("%6d. %s%n".formatted(step + 1, story.get(step)));
            }
        });
        return text.toString();
    }

    private static Optional<Dice> diceAmong(List<Object> parameters) {
        return parameters.stream()
                .filter(Dice.class::isInstance)
                .map(Dice.class::cast)
                .findFirst();
    }
}
