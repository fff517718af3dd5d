package io.millrace.cli;

import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a flag's NAME=VALUE, split at the first {@code =}. */
public abstract class NameValueConverter<T> implements ITypeConverter<T> {
    private final String form;

    protected NameValueConverter(String form) {
        this.form = form;
    }

    /**
     * Converts a name and a value, neither of which is empty. Throws {@link IllegalArgumentException} if one is bad.
     */
    protected abstract T of(String name, String value);

    @Override
    public T convert(String text) {
        int at = text.indexOf('=');
        if (at < 1 || at == text.length() - 1) {
            throw new TypeConversionException("'" + text + "' is not " + form);
        }
        try {
            return of(text.substring(0, at), text.substring(at + 1));
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(String.valueOf(e.getMessage()));
        }
    }
}
