package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.FakeVerbs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Versions of libibverbs other than the installed one. */
class LibraryVersionTest {
  @Test
  void oneWithoutDmaBufRegistersHostMemoryAndSaysWhatItLacks(@TempDir Path folder)
      throws IOException {
    Map<String, String> environment = FakeVerbs.install(folder, "-DWITHOUT_DMABUF");
    FakeVerbs.add(folder, "ib0").set("dmabuf", 1);
    Command.run(ChildJvm.of(WithoutDmaBuf.class), environment).succeeded();
  }

  @ParameterizedTest
  @CsvSource({"0, false", "1, true"})
  void theLibraryItselfDecidesWhatForkSafeMeans(String value, String tracks, @TempDir Path folder)
      throws IOException {
    Map<String, String> environment = new HashMap<>(FakeVerbs.install(folder));
    environment.put("RDMAV_FORK_SAFE", value);
    assertThat(Command.run(ChildJvm.of(Tracking.class), environment).succeeded())
        .contains("tracks: " + tracks);
  }

  static final class Tracking {
    public static void main(String[] arguments) {
      System.out.println("tracks: " + VerbsTracker.isOn());
    }
  }

  static final class WithoutDmaBuf {
    public static void main(String[] arguments) {
      try (Link link = new Link("ib0")) {
        link.region(8).close();
        assertThat(link.device.capabilities().dmaBuf()).isFalse();
        assertFails(
            Reason.UNSUPPORTED, () -> link.domain.register(DmaBuf.of(0, 0, 8), Access.REMOTE_READ));
      }
    }
  }
}
