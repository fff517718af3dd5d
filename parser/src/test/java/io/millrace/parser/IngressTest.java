package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import org.junit.jupiter.api.Test;

class IngressTest {
    /** Users implement it, and the API check lets interfaces grow. */
    @Test
    void asksNoMoreOfAnImplementerThanTheFirstReleaseDid() {
        assertThat(Ingress.class.getMethods())
                .filteredOn(method -> !method.isDefault())
                .extracting(Method::getName)
                .containsExactlyInAnyOrder("id", "link");
    }
}
