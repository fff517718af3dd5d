package io.millrace.vm.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.internal.FrameShape;
import io.millrace.vm.Program;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RoutinesTest {
    private static final int TCP = 0;

    @Test
    void aProgramIsCompiledOnceItIsBusyAndAnEqualOneSharesTheCode() {
        Routines first = new Routines(Program.assemble("set ip.dscp 11"));
        for (int packet = 1; packet < 1024; packet++) {
            assertThat(first.of(TCP)).isNull();
        }
        Compilation started = first.of(TCP);
        assertThat(ForkJoinPool.commonPool().awaitQuiescence(1, TimeUnit.MINUTES))
                .isTrue();

        assertThat(started.routine()).isNotNull();
        Routines reloaded = new Routines(Program.assemble("set ip.dscp 11"));
        assertThat(reloaded.of(TCP)).isSameAs(started);
        assertThat(reloaded.of(FrameShape.UDP)).isNull();
    }

    @Test
    void askingDoesNotWaitForTheCompiler() {
        List<Runnable> tasks = new ArrayList<>();
        Compilation started = Compilation.start(Program.assemble("set ip.dscp 12"), TCP, tasks::add);

        assertThat(started.routine()).isNull();
        tasks.forEach(Runnable::run);
        assertThat(started.routine()).isNotNull();
    }

    @Test
    void theCacheIsBoundedAndAnEvictedClassIsUnloaded() {
        Compilation oldest = Compilation.start(Program.assemble("set ip.dscp 13"), TCP, Runnable::run);
        var code = new WeakReference<>(oldest.routine().getClass());

        List<Compilation> later = IntStream.range(0, 20_000)
                .mapToObj(port -> Compilation.start(Program.assemble("set src_port " + port), TCP, task -> {}))
                .toList();

        assertThat(later.stream().filter(compilation -> !compilation.isEvicted()))
                .hasSizeLessThanOrEqualTo(4096);
        assertThat(oldest.routine()).isNull();
        for (int tries = 0; tries < 10 && code.get() != null; tries++) {
            System.gc();
        }
        assertThat(code.get()).isNull();
    }
}
