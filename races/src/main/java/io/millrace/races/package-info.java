/** jcstress tests, which {@code races/run} runs. An outcome that a test does not list is forbidden. */
@NullMarked
package io.millrace.races;

import org.jspecify.annotations.NullMarked;
