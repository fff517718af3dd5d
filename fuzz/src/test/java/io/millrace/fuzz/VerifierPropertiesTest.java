package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.parser.internal.Descriptor;
import io.millrace.testkit.Frame;
import io.millrace.vm.MicrocodeException;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.statistics.Statistics;
import net.jqwik.api.statistics.StatisticsReport;

class VerifierPropertiesTest {
    private static final Frame FRAME = Frame.tcp("10.0.0.5:40000", "198.51.100.7:80");

    private final MicrocodeRig rig = new MicrocodeRig(0xa5);

    @Property(tries = 1000)
    @StatisticsReport(StatisticsReport.StatisticsReportMode.OFF)
    void theVerifierAcceptsJustWhatTheRulesAllowAndThatRunsAsTheySay(@ForAll Dice dice) {
        int ttl = 255 - dice.nextInt(250);
        List<String> lines = nearlySound(dice);
        String text = String.join("\n", lines);
        byte[] operands = new byte[Program.MAX_OPERAND_BYTES];
        for (int i = 0; i < operands.length; i++) {
            operands[i] = (byte) i;
        }
        var model = new MicrocodeModel(lines, ttl, operands);
        Dice.tell(() -> "TTL " + ttl + ": " + String.join("; ", lines));

        Statistics.collect(model.wrongLine == 0);
        Statistics.coverage(accepted -> accepted.check(true).percentage(share -> share > 25 && share < 75));
        if (model.wrongLine != 0) {
            assertThatExceptionOfType(MicrocodeException.class)
                    .isThrownBy(() -> Program.assemble(text))
                    .extracting(MicrocodeException::line)
                    .isEqualTo(model.wrongLine);
            return;
        }
        Program program = Program.assemble(text);
        int result = rig.load(FRAME.ttl(ttl).bytes()).run(Code.of(program), operands);

        assertThat(program.operandBytes()).isEqualTo(model.operandBytes);
        assertThat(result == 0 ? null : Descriptor.reasonOf(result).label()).isEqualTo(model.dropped);
        assertThat(rig.bytes())
                .isEqualTo(FRAME.ttl(model.ttl)
                        .seq(Integer.toUnsignedLong(model.seq))
                        .bytes());
    }

    /** Well nested, at times right up to a limit or just past it, and then perhaps with a line added or taken out. */
    private static List<String> nearlySound(Dice dice) {
        List<String> lines = new ArrayList<>();
        write(dice, lines, 0, dice.oneIn(8) ? Program.MAX_NESTING - 2 + dice.nextInt(3) : 0);
        if (dice.oneIn(50)) {
            int padding = Program.MAX_INSTRUCTIONS - lines.size() + dice.nextInt(2);
            lines.addAll(
                    Math.min(lines.lastIndexOf("part") + 1, lines.size()), Collections.nCopies(padding, "dec_ttl"));
        }
        if (dice.oneIn(4)) {
            lines.add(dice.nextInt(lines.size() + 1), dice.pick("end", "else", "part", "dec_ttl", "if ip.ttl < 9"));
        }
        if (dice.oneIn(4) && !lines.isEmpty()) {
            lines.remove(dice.nextInt(lines.size()));
        }
        return lines;
    }

    private static void write(Dice dice, List<String> lines, int depth, int depthWanted) {
        if (depth < 3 && dice.oneIn(3)) {
            for (int parts = 1 + dice.nextInt(3); parts > 0; parts--) {
                lines.add("part");
                write(dice, lines, depth + 1, parts == 1 ? depthWanted : 0);
                lines.add("end");
            }
            return;
        }
        Deque<String> open = new ArrayDeque<>();
        for (int more = dice.nextInt(12); more > 0 || depth + open.size() < depthWanted; more--) {
            int choice = more > 0 ? dice.nextInt(12) : 11;
            if (choice >= 9) {
                lines.add("if ip.ttl < " + (255 - dice.nextInt(dice.oneIn(2) ? 255 : 1)));
                open.push("if");
            } else if (choice >= 6 && !open.isEmpty()) {
                boolean otherwise = open.pop().equals("if") && dice.oneIn(2);
                lines.add(otherwise ? "else" : "end");
                if (otherwise) {
                    open.push("else");
                }
            } else {
                lines.add(instruction(dice));
            }
        }
        open.forEach(block -> lines.add("end"));
    }

    private static String instruction(Dice dice) {
        return switch (dice.nextInt(16)) {
            case 15 -> dice.oneIn(4) ? "drop" : "forward";
            case 14 -> "set tcp.seq $" + dice.pick(120, 124, 125, 248, 252, 253);
            case 9, 10, 11, 12, 13 -> "set tcp.seq $" + dice.nextInt(8);
            default -> "dec_ttl";
        };
    }
}
