package io.pindown.arrow;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.Command;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModulePathTest {
  private static final String MAIN =
      """
      package app;

      import io.pindown.*;
      import io.pindown.arrow.RegisteredBufferAllocator;

      public class Main {
        public static void main(String[] args) {
          try (Device device = Pindown.load().open("sim");
              var allocator =
                  new RegisteredBufferAllocator(device.newDomain().newPool(Access.LOCAL_WRITE));
              var buffer = allocator.buffer(8)) {
            buffer.writeLong(42);
            Module module = allocator.getClass().getModule();
            System.out.println(module + " " + allocator.regionOf(buffer).length());
          }
        }
      }
      """;

  private static boolean isNeeded(String entry) {
    return Files.exists(Path.of(entry, "module-info.class"))
        || entry.matches(".*/(pindown-(?!test)|arrow-memory|slf4j-api)[^/]*jar");
  }

  @Test
  void aModuleThatRequiresOnlyTheAllocatorCanUseIt(@TempDir Path folder) throws IOException {
    Files.writeString(
        folder.resolve("module-info.java"), "module app { requires io.pindown.arrow; }");
    Path main = Files.createDirectory(folder.resolve("app")).resolve("Main.java");
    Files.writeString(main, MAIN);
    String modules =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(ModulePathTest::isNeeded)
            .collect(Collectors.joining(File.pathSeparator));

    Command run =
        Command.run(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=io.pindown.ffi",
                "--add-modules=io.pindown.arrow,org.apache.arrow.memory.unsafe",
                "--module-path=" + modules,
                main.toString()));

    assertThat(run.succeeded().lines()).last().isEqualTo("module io.pindown.arrow 8");
  }
}
