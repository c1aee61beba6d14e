package io.pindown.testsupport;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Self-signed certificates for 127.0.0.1, which the JDK's keytool makes once for each name. */
public final class Certificates {
  private static final String PASSWORD = "for-tests";
  private static final Map<String, KeyStore> STORES = new ConcurrentHashMap<>();

  private Certificates() {}

  /**
   * Returns a context that shows the certificate {@code CN=own}, or none for "", and trusts one.
   */
  public static SSLContext context(String own, String trusted) {
    try {
      KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
      keys.init(own.isEmpty() ? null : store(own), PASSWORD.toCharArray());
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(store(trusted));
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }

  private static KeyStore store(String name) {
    return STORES.computeIfAbsent(name, _ -> Unchecked.call(() -> generate(name)));
  }

  /** A name such as {@code client/forged} gives another key under the same subject. */
  private static KeyStore generate(String name) throws IOException, GeneralSecurityException {
    Path file = Files.createTempDirectory("pindown").resolve("key.p12");
    Path keytool = Path.of(System.getProperty("java.home"), "bin", "keytool");
    var command = new ArrayList<>(List.of(keytool.toString(), "-J-XX:TieredStopAtLevel=1"));
    command.addAll(List.of("-genkeypair", "-keyalg", "EC", "-ext", "SAN=ip:127.0.0.1"));
    command.addAll(List.of("-dname", "CN=" + name.replaceFirst("/.*", "")));
    command.addAll(List.of("-keystore", file.toString(), "-storepass", PASSWORD));
    Command.run(command).succeeded();
    KeyStore store = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
    Files.delete(file);
    Files.delete(file.getParent());
    return store;
  }
}
