package io.millrace.cli.report;

import io.millrace.ports.internal.Messages;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Columns for a terminal. Rows can be taken in batches, so a long list needs little memory; columns only ever widen. */
public final class Table {
    private final String sides;
    private final int[] widths;
    private final List<String[]> rows = new ArrayList<>();

    /** A letter a column: {@code l} aligns it left, and {@code r} right. */
    public Table(String sides) {
        this.sides = sides;
        widths = new int[sides.length()];
    }

    public Table add(String... cells) {
        String[] row = Arrays.stream(cells).map(Messages::printable).toArray(String[]::new);
        for (int column = 0; column < row.length; column++) {
            widths[column] = Math.max(widths[column], row[column].length());
        }
        rows.add(row);
        return this;
    }

    /** How many rows wait to be taken. */
    public int size() {
        return rows.size();
    }

    public String take() {
        var text = new StringBuilder();
        for (String[] row : rows) {
            var line = new StringBuilder();
            for (int column = 0; column < row.length; column++) {
                String padding = " ".repeat(widths[column] - row[column].length());
                line.append(sides.charAt(column) == 'r' ? padding + row[column] : row[column] + padding)
                        .append("  ");
            }
            text.append(line.toString().stripTrailing()).append('\n');
        }
        rows.clear();
        return text.toString();
    }
}
