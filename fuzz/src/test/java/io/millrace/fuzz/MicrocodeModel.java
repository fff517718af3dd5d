package io.millrace.fuzz;

import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The manual's rules for blocks, parts, operands and limits, by recursive descent. It runs the lines as it reads them, on
 * a packet that is only a TTL and a TCP sequence number.
 */
final class MicrocodeModel {
    int ttl;
    int seq;
    int operandBytes;
    /** The label of the reason, or null. */
    String dropped;
    /** The first line that is wrong, from 1; or 0. */
    int wrongLine;

    private final List<String> lines;
    private final ByteBuffer operands;
    private int position;
    private boolean forwarded;

    MicrocodeModel(List<String> lines, int ttl, byte[] operands) {
        this.lines = lines;
        this.ttl = ttl;
        this.operands = ByteBuffer.wrap(operands);
        program(0);
        refuseIf(position < lines.size(), position + 1);
    }

    private void program(int depth) {
        int base = operandBytes;
        if (!isAt("part")) {
            block(depth, base, true);
        } else {
            while (isAt("part")) {
                int opener = open(depth);
                program(depth + 1);
                forwarded = false;
                close(opener);
            }
        }
    }

    private void block(int depth, int base, boolean taken) {
        while (wrongLine == 0 && position < lines.size() && !isAt("end") && !isAt("else") && !isAt("part")) {
            String[] words = lines.get(position).split(" ", -1);
            if (words[0].equals("if")) {
                branch(depth, base, taken, ttl < Integer.parseInt(words[3]));
            } else {
                take();
                run(words, base, taken && !forwarded && dropped == null);
            }
        }
    }

    private void branch(int depth, int base, boolean taken, boolean holds) {
        int opener = open(depth);
        block(depth + 1, base, taken && holds);
        if (isAt("else")) {
            opener = take();
            block(depth + 1, base, taken && !holds);
        }
        close(opener);
    }

    private void run(String[] words, int base, boolean live) {
        switch (words[0]) {
            case "set" -> {
                int at = base + Integer.parseInt(words[2].substring(1));
                operandBytes = Math.max(operandBytes, at + Integer.BYTES);
                refuseIf(operandBytes > Program.MAX_OPERAND_BYTES, position);
                seq = live && wrongLine == 0 ? operands.getInt(at) : seq;
            }
            case "dec_ttl" -> {
                dropped = live && ttl <= 1 ? "ttl-expired" : dropped;
                ttl -= live && ttl > 1 ? 1 : 0;
            }
            case "forward" -> forwarded |= live;
            default -> dropped = live ? "microcode" : dropped;
        }
    }

    private int open(int depth) {
        refuseIf(depth == Program.MAX_NESTING, position + 1);
        return take();
    }

    private void close(int opener) {
        refuseIf(position == lines.size(), opener);
        refuseIf(!isAt("end"), position + 1);
        take();
    }

    /** Returns the number of the line taken. */
    private int take() {
        refuseIf(position == Program.MAX_INSTRUCTIONS, position + 1);
        return ++position;
    }

    private boolean isAt(String word) {
        return wrongLine == 0 && position < lines.size() && lines.get(position).equals(word);
    }

    private void refuseIf(boolean wrong, int line) {
        wrongLine = wrong && wrongLine == 0 ? line : wrongLine;
    }
}
