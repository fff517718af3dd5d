package io.millrace.vm;

record GroupField(Field field, int group) implements FieldRef {}
