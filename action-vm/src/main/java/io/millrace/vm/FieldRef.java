package io.millrace.vm;

/** A field in one of a packet's header groups: a {@link Field}, or the result of {@link Field#in}. Immutable. */
public sealed interface FieldRef permits Field, GroupField {
    Field field();

    int group();
}
