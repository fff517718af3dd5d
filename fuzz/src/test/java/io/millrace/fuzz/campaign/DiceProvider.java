package io.millrace.fuzz.campaign;

import java.util.Random;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.providers.ArbitraryProvider;
import net.jqwik.api.providers.TypeUsage;

/** Fills a property's {@code Random} or {@code Dice}, in place of jqwik's own, which does not shrink. */
public final class DiceProvider implements ArbitraryProvider {
    @Override
    public boolean canProvideFor(TypeUsage type) {
        return type.isOfType(Random.class) || type.isOfType(Dice.class);
    }

    @Override
    public Set<Arbitrary<?>> provideFor(TypeUsage type, SubtypeProvider subtypes) {
        return Set.of(Arbitraries.<Dice>fromGenerator(random -> new Tape(random.nextLong())));
    }

    @Override
    public int priority() {
        return 1;
    }
}
