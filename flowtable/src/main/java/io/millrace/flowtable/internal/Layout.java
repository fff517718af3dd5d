package io.millrace.flowtable.internal;

/**
 * The shape of a table's records. A key is at least two words. Its first {@code headWords}, two or all, start the record and the rest
 * spill, so keys of different lengths must differ within the head.
 *
 * @param spillWords room beside each record, which costs memory only where it is used
 */
public record Layout(int recordBytes, int headWords, int maxKeyWords, int spillWords) {}
