package io.millrace.vm;

import io.millrace.vm.internal.Instruction.Branch;
import io.millrace.vm.internal.Instruction.Compare;
import io.millrace.vm.internal.Instruction.Has;
import io.millrace.vm.internal.Relation;
import io.millrace.vm.internal.Slot;
import java.util.function.Function;

/**
 * What {@link Program.Builder#when} tests. Immutable. Comparisons are unsigned, and false for a packet that lacks the
 * field. A condition is checked when a builder takes it.
 */
public final class Condition {
    private final Function<Boolean, Branch> branch;
    private final boolean negated;

    private Condition(Function<Boolean, Branch> branch, boolean negated) {
        this.branch = branch;
        this.negated = negated;
    }

    public static Condition has(Header header) {
        return has(header, 0);
    }

    public static Condition has(Header header, int group) {
        return new Condition(negated -> new Has(negated, header, group), false);
    }

    public static Condition equal(FieldRef field, Value value) {
        return compare(field, Relation.EQUAL, value);
    }

    public static Condition notEqual(FieldRef field, Value value) {
        return compare(field, Relation.NOT_EQUAL, value);
    }

    public static Condition below(FieldRef field, Value value) {
        return compare(field, Relation.BELOW, value);
    }

    public static Condition atMost(FieldRef field, Value value) {
        return compare(field, Relation.AT_MOST, value);
    }

    public static Condition above(FieldRef field, Value value) {
        return compare(field, Relation.ABOVE, value);
    }

    public static Condition atLeast(FieldRef field, Value value) {
        return compare(field, Relation.AT_LEAST, value);
    }

    /** The field's bits under a literal mask equal the value. */
    public static Condition masked(FieldRef field, Value mask, Value value) {
        return masked(field, mask, Relation.EQUAL, value);
    }

    /** An address lies in a prefix such as {@code 10.0.0.0/8}. */
    public static Condition inPrefix(FieldRef field, String prefix) {
        return new Condition(negated -> Literals.inPrefix(negated, Slot.of(field), prefix), false);
    }

    /** The opposite, which is true for a packet that lacks the field. */
    public Condition negate() {
        return new Condition(branch, !negated);
    }

    static Condition compare(FieldRef field, Relation relation, Value value) {
        return new Condition(
                negated -> new Compare(negated, Slot.of(field), null, relation, value.as(field.field())), false);
    }

    static Condition masked(FieldRef field, Value mask, Relation relation, Value value) {
        return new Condition(
                negated ->
                        new Compare(negated, Slot.of(field), mask.as(field.field()), relation, value.as(field.field())),
                false);
    }

    Branch branch() {
        return branch.apply(negated);
    }
}
