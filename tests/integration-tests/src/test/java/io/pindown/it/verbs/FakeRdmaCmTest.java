package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** rdma_cm on InfiniBand, and what can be wrong with the host. */
class FakeRdmaCmTest extends RdmaCmContract {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @Override
  String device() {
    VERBS.add("dev0").profile(Profile.MLX5);
    return "dev0";
  }

  @Override
  String host() {
    return "127.0.0.1";
  }

  @Override
  boolean isIwarp() {
    return false;
  }

  @Test
  void anAddressOfAnotherDeviceOrOfNoneIsNamedAsSuch() {
    VERBS.add("dev1").set("host", 2);
    Link.PINDOWN.open("dev1").close();
    InetSocketAddress other = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.2"), 7);
    assertFails(Reason.CONNECTION_REFUSED, () -> link.domain.connect(other, WAIT, DIAL))
        .hasMessageContaining("through dev1, not dev0");
    assertFails(Reason.UNAVAILABLE, () -> link.domain.listen(other, LISTEN))
        .hasMessageContaining("belongs to dev1");
    InetSocketAddress none = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.3"), 7);
    assertFails(Reason.CONNECTION_REFUSED, () -> link.domain.connect(none, WAIT, DIAL))
        .hasMessageContainingAll("dev0 does not reach it", "IPoIB");
  }

  @Test
  void closingOurEndDuringTheHandshakeEndsIt() {
    Endpoint client = link.domain.newEndpoint();
    var listener =
        listen(_ -> {
          client.close();
          return Admission.accept();
        });
    assertFails(Reason.CLOSED, () -> client.connect(listener.address(), WAIT, DIAL));
  }

  @Test
  void withoutTheLibraryOnlyRdmaCmFailsAndNamesThePackage(@TempDir Path folder) throws IOException {
    Map<String, String> environment = FakeVerbs.install(folder);
    FakeVerbs.add(folder, "dev0");
    Files.delete(folder.resolve("librdmacm.so.1"));
    Files.writeString(folder.resolve("librdmacm.so.1"), "hides the real one");
    assertThat(Command.run(ChildJvm.of(WithoutLibrary.class), environment).succeeded())
        .contains("UNAVAILABLE", "install librdmacm1", "The default handshake works");
  }

  static final class WithoutLibrary {
    public static void main(String[] arguments) {
      InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      try (Link link = new Link("dev0")) {
        try {
          link.domain.listen(any, LISTEN);
        } catch (PindownException e) {
          System.out.println(e.reason() + ": " + e.getMessage());
        }
        link.domain.connect(link.domain.listen(any).address(), WAIT);
        System.out.println("The default handshake works");
      }
    }
  }
}
