/** Workloads that go through the public API as an embedder's packets do, and the programs that time them. */
@NullMarked
package io.millrace.bench;

import org.jspecify.annotations.NullMarked;
