/**
 * Millrace, at its defaults and through its public API, against bench/c/reference.c on the same packets. {@code
 * bench/race} also compiles this package alone against other builds, so it uses nothing else of this module.
 */
@NullMarked
package io.millrace.bench.race;

import org.jspecify.annotations.NullMarked;
