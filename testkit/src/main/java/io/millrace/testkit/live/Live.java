package io.millrace.testkit.live;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Marks a test class that makes a {@link Lab}. Without the privilege or a tool it is skipped, with a line that says why;
 * if the environment has {@code MILLRACE_REQUIRE_LIVE=1}, it fails instead.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Tag("live")
@ExtendWith(Prerequisites.class)
public @interface Live {
    /** The programs that it runs, besides {@code ip}. */
    String[] tools() default {};

    /** The files that it reads which are no part of the checkout, and which {@code .ci/run} fetches. */
    String[] files() default {};
}
