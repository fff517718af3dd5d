/** Small programs that embed Millrace. They make up their traffic with the testkit's frames, and need no network. */
@org.jspecify.annotations.NullMarked
package io.millrace.examples;
