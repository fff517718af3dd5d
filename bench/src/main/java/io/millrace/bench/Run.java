package io.millrace.bench;

import java.util.List;
import java.util.Locale;
import java.util.TreeSet;

/** {@code bench/run WORKLOAD[/WORKLOAD] FLOWS [SECONDS]}. */
public final class Run {
    private Run() {}

    public static void main(String[] args) {
        Locale.setDefault(Locale.ROOT);
        if (args.length < 2
                || args.length > 3
                || !(Workloads.ALL.keySet().containsAll(List.of(args[0].split("/", 2)))
                        || Studies.ALL.containsKey(args[0]))
                || !args[1].matches("[1-9]\\d{0,7}")
                || (args.length == 3 && !args[2].matches("\\d{1,5}(\\.\\d+)?"))) {
            System.err.printf(
                    "usage: bench/run WORKLOAD[/WORKLOAD] FLOWS [SECONDS]%n       bench/run syn-flood [SECONDS]%n       bench/run jmh [OPTION...]%nworkloads: %s %s%n",
                    String.join(" ", Workloads.ALL.keySet()), String.join(" ", new TreeSet<>(Studies.ALL.keySet())));
            System.exit(2);
        }
        System.out.println(
                measure(args[0], Integer.parseInt(args[1]), args.length == 3 ? Double.parseDouble(args[2]) : 3));
    }

    static String measure(String name, int flows, double seconds) {
        Studies.Study study = Studies.ALL.get(name);
        if (study != null) {
            return study.run(flows, seconds);
        }
        String[] pair = name.split("/", 2);
        if (pair.length == 2) {
            return Comparisons.of(Workloads.named(pair[0], flows), Workloads.named(pair[1], flows), seconds);
        }
        try (Workload workload = Workloads.named(name, flows)) {
            Timing.warmUp(workload);
            double rate = Timing.millionsPerSecond(workload, seconds);
            workload.verify();
            return "rate %.3f".formatted(rate);
        }
    }
}
