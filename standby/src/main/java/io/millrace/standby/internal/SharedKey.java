package io.millrace.standby.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The key that both sides have. It is used only through HMAC-SHA-256, each time under a label for its purpose. */
public final class SharedKey {
    public static final int MIN_BYTES = 32;
    static final int DIGEST_BYTES = 32;

    private final Mac mac;

    /** For one thread. */
    public SharedKey(byte[] secret) {
        if (secret.length < MIN_BYTES) {
            throw new IllegalArgumentException(
                    "the key has %d bytes, and needs at least %d".formatted(secret.length, MIN_BYTES));
        }
        try {
            mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(secret, mac.getAlgorithm()));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks HMAC-SHA-256", e);
        }
    }

    /** Each purpose has parts of fixed lengths, so no two inputs run together. */
    byte[] digest(String purpose, byte[]... parts) {
        mac.update(("millrace sync " + purpose).getBytes(US_ASCII));
        for (byte[] part : parts) {
            mac.update(part);
        }
        return mac.doFinal();
    }
}
