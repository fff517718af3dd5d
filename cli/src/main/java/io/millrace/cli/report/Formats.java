package io.millrace.cli.report;

import java.time.Duration;
import java.util.Locale;

/** Numbers, times and constants for a person, the same in every locale. */
public final class Formats {
    private Formats() {}

    public static String number(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }

    public static String count(long number, String noun) {
        return number(number) + " " + noun + (number == 1 ? "" : "s");
    }

    /** {@code VXLAN_GPE} becomes {@code vxlan-gpe}. */
    public static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Such as 0.3s, 45s, 12m05s, 3h20m or 2d04h. */
    public static String span(long nanos) {
        long tenths = Math.max(0, nanos) / 100_000_000;
        Duration time = Duration.ofSeconds(tenths / 10);
        if (tenths < 100) {
            return tenths / 10 + "." + tenths % 10 + "s";
        }
        if (time.toMinutes() == 0) {
            return time.toSeconds() + "s";
        }
        if (time.toHours() == 0) {
            return String.format(Locale.ROOT, "%dm%02ds", time.toMinutes(), time.toSecondsPart());
        }
        return time.toDays() == 0
                ? String.format(Locale.ROOT, "%dh%02dm", time.toHours(), time.toMinutesPart())
                : String.format(Locale.ROOT, "%dd%02dh", time.toDays(), time.toHoursPart());
    }
}
