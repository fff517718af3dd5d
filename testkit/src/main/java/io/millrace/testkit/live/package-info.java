/** Network namespaces for Millrace's own tests. Like an {@code internal} package, it is not for users and changes freely. */
package io.millrace.testkit.live;
