package io.millrace.vm;

import io.millrace.vm.internal.Slot;
import io.millrace.vm.internal.Source;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A literal, an operand or a field's content. Immutable. It is checked when a builder pairs it with a field. */
public final class Value {
    private final Function<Field, Source> source;
    private final @Nullable String literal;

    private Value(Function<Field, Source> source, @Nullable String literal) {
        this.literal = literal;
        this.source = source;
    }

    public static Value of(long number) {
        return of(Long.toString(number));
    }

    /** A literal as microcode text has it: a number, a MAC or an IP address. */
    public static Value of(String literal) {
        Objects.requireNonNull(literal);
        return new Value(field -> Literals.parse(field, literal), literal);
    }

    /** What another field holds. */
    public static Value of(FieldRef other) {
        Objects.requireNonNull(other);
        return new Value(field -> Source.of(Slot.of(other)), null);
    }

    /** The operand bytes from this offset on, in network order, as many as the field is wide. */
    public static Value operand(int byteOffset) {
        return new Value(field -> Source.operand(byteOffset), null);
    }

    Source as(Field field) {
        return source.apply(field);
    }

    /** For an instruction's argument that is a number of up to 32 bits, but no field. */
    Source asNumber(String name, long max) {
        return literal == null ? as(Field.TUNNEL_ID) : Source.literal(0, Literals.number(name, literal, max));
    }
}
